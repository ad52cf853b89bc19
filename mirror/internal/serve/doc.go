// Package serve answers the network mirror protocol and the module registry protocol
// from a folder, which it fills from a source as clients ask.
//
// A request is parsed into a route (route.go) and authorised (access.go). Indexes
// and evidence (listing.go) combine what the source offers (upstream.go) with what
// the folder holds (held.go). An archive is checked or downloaded whole before any
// of it is sent (archive.go).
//
// The source's answers are remembered for a time (lookup.go) within a budget of
// memory (recent.go). Requests for the same thing share the work (flight.go).
//
// Modules follow the same steps, in the files whose names start with "module".
//
// For operators there are health checks (health.go), events for metrics (events.go)
// and a limit on the folder's size (room.go).
package serve
