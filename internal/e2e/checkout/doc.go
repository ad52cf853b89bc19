// Package checkout tests that a checkout's files, links and names choose nothing outside it.
package checkout
