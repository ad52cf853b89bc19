// Package serving tests "tfdeps serve" as an operator runs it: as real processes,
// with signals, and with the real terraform and tofu as its clients.
package serving
