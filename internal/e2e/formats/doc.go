// Package formats tests what "tfdeps sbom" and -sarif write, against the formats' official schemas. It is a
// module of its own, so that importers of tfdeps do not inherit the libraries that hold and apply those.
package formats
