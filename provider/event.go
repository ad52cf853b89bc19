package provider

// An Event reports progress. Outcomes are in a job's result, not in events.
// Later releases may add kinds, so ignore those that you do not know.
type Event struct {
	Kind EventKind `json:"kind"`
	// Ref is the package that a download event is about.
	Ref Ref `json:"package,omitzero"`
	// Module is the source address that a module event is about, without secrets.
	Module string `json:"module,omitempty"`
	// Done and Total count the bytes of a download. Total is -1 if unknown.
	Done  int64 `json:"done,omitempty"`
	Total int64 `json:"total,omitempty"`
	// Call names the call of a tfdeps.Client that caused the event. It is the name that
	// tfdeps.WithCall gave, or else "#" and a number that no other call of that Client has.
	Call string `json:"call,omitempty"`
	// Root is the absolute folder of the root module that caused it. Where many need
	// one download, it is the first to ask. A job with no root gives its starting folder.
	Root string `json:"root,omitempty"`
}

// An EventKind says what an [Event] reports.
type EventKind string

// The kinds of event. Each DownloadStarted is followed by one DownloadEnded,
// whether or not the download succeeded.
const (
	DownloadStarted  EventKind = "download_started"
	DownloadProgress EventKind = "download_progress"
	DownloadEnded    EventKind = "download_ended"
	ModuleStarted    EventKind = "module_started"
)
