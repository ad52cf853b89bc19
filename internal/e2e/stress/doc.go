// Package stress tests the store with real processes of the command: crowds,
// signals, full disks, power cuts and odd file systems. It holds only tests.
// Start with the world type in world_test.go.
package stress
