// Package standin tests tfdeps in the place of terraform and tofu. Most tests run one script on two machines: one with
// the real tool alone, and one with the links of "tfdeps shim" before it on the PATH.
package standin
