// Package buckets tests s3::, gcs:: and hg:: modules through the built command, beside both real tools.
package buckets
