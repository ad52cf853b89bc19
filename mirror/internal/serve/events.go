package serve

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/tfdeps/tfdeps/provider"
)

// An Event is the HandlerEvent of the public package, which documents it and its words.
type Event struct {
	Kind     string
	Subject  string
	Archive  bool
	Outcome  string
	Status   int
	Bytes    int64
	Duration time.Duration
}

// The kinds of event.
const (
	requestEvent  = "request"
	upstreamEvent = "upstream"
	evictedEvent  = "evicted"
	measuredEvent = "measured"
)

// The subjects of events.
const (
	providerSubject = "provider"
	moduleSubject   = "module"
	otherSubject    = "other"
)

// The outcomes of requests, both the clients' and the handler's own.
const (
	okOutcome       = "ok"
	hitOutcome      = "hit"
	missOutcome     = "miss"
	notFoundOutcome = "not_found"
	tokenOutcome    = "token"
	privateOutcome  = "private"
	policyOutcome   = "policy"
	canceledOutcome = "canceled"
	errorOutcome    = "error"
)

func outcomeOf(err error) string {
	switch {
	case err == nil:
		return okOutcome
	case errors.Is(err, context.Canceled):
		return canceledOutcome
	case errors.Is(err, errToken):
		return tokenOutcome
	case errors.Is(err, errPrivate):
		return privateOutcome
	case isRefusal(err):
		return policyOutcome
	case errors.Is(err, provider.ErrNotFound):
		return notFoundOutcome
	}
	return errorOutcome
}

// observeRequest reports how a client's request ended.
func (h *Handler) observeRequest(r *http.Request, to route, reply *countingWriter, took time.Duration, err error) {
	e := Event{
		Kind: requestEvent, Subject: to.subject(), Archive: to.isArchive(), Outcome: outcomeOf(err),
		Status: reply.status, Bytes: reply.bytes, Duration: took,
	}
	switch {
	case err == nil && reply.fetched:
		e.Outcome = missOutcome
	case err == nil && e.Archive && r.Method == http.MethodGet: // The clients send a HEAD before the GET of a module.
		e.Outcome = hitOutcome
	}
	h.opts.Observe(e)
}

// observeLookup reports a question to the source that has just ended.
func (h *Handler) observeLookup(subject string, began time.Time, err error) {
	h.opts.Observe(Event{Kind: upstreamEvent, Subject: subject, Outcome: outcomeOf(err), Duration: time.Since(began)})
}

// observeDownload reports a download that has just ended.
func (h *Handler) observeDownload(subject string, began time.Time, size int64, err error) {
	h.opts.Observe(Event{
		Kind: upstreamEvent, Subject: subject, Archive: true, Outcome: outcomeOf(err),
		Bytes: size, Duration: time.Since(began),
	})
}
