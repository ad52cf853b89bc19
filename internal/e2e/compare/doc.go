// Package compare holds only tests. They run the built command as a
// process beside the real terraform and tofu, against servers on loopback.
//
// Start with alike in world_test.go, which takes the real tool and tfdeps through
// one script and compares what each step leaves. The tests in departures_test.go
// and odd_test.go show the differences that docs/differences.md lists.
package compare
