package mirror

import (
	"time"

	"github.com/tfdeps/tfdeps/mirror/internal/serve"
)

// A HandlerEvent is one thing that a [Handler] did. Its Kind, Subject and Outcome have few
// values and name no package, so they suit the labels of metrics.
type HandlerEvent struct {
	Kind    EventKind
	Subject EventSubject
	// Archive says that a request was for an archive, and not for facts about one.
	Archive bool
	// Outcome says how a request ended, be it a client's or one to the source.
	Outcome EventOutcome
	// Status is that of the reply to a client.
	Status int
	// Bytes were sent, downloaded, evicted or measured.
	Bytes    int64
	Duration time.Duration
}

// An EventKind says what happened in a [HandlerEvent].
type EventKind string

// The kinds of event.
const (
	EventRequest  EventKind = "request"  // a client's request has ended
	EventUpstream EventKind = "upstream" // a lookup or a download from the source has ended
	EventEvicted  EventKind = "evicted"  // an archive was removed to stay within MaxSize
	EventMeasured EventKind = "measured" // the folder's size was found, which happens only with MaxSize
)

// An EventSubject says what a [HandlerEvent] was about.
type EventSubject string

// The subjects of events.
const (
	SubjectProvider EventSubject = "provider"
	SubjectModule   EventSubject = "module"
	SubjectOther    EventSubject = "other"
)

// An EventOutcome says how the request of a [HandlerEvent] ended.
type EventOutcome string

// The outcomes of requests.
const (
	OutcomeHit      EventOutcome = "hit"     // a client got an archive from the folder
	OutcomeMiss     EventOutcome = "miss"    // a client got an archive after a download
	OutcomeOK       EventOutcome = "ok"      // any other success
	OutcomeToken    EventOutcome = "token"   // refused for want of the token
	OutcomePrivate  EventOutcome = "private" // refused because the package is private
	OutcomePolicy   EventOutcome = "policy"  // refused by a policy, or for a bad signature
	OutcomeNotFound EventOutcome = "not_found"
	OutcomeCanceled EventOutcome = "canceled"
	OutcomeError    EventOutcome = "error" // any other failure
)

func newHandlerEvent(e serve.Event) HandlerEvent {
	return HandlerEvent{
		Kind:     EventKind(e.Kind),
		Subject:  EventSubject(e.Subject),
		Archive:  e.Archive,
		Outcome:  EventOutcome(e.Outcome),
		Status:   e.Status,
		Bytes:    e.Bytes,
		Duration: e.Duration,
	}
}
