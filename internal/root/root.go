package root

import (
	"fmt"

	"github.com/tfdeps/tfdeps/internal/text"
	"github.com/tfdeps/tfdeps/lockfile"
	"github.com/tfdeps/tfdeps/provider"
)

// A Root is one root module within a job. One goroutine uses it.
type Root struct {
	Settings
	// Place is where the job found the root.
	Place Place
	// Lock is the provider lock as the job found it. It is nil if there is none, or
	// if it cannot be read; a job that needs it calls [Root.CheckLock] first.
	Lock *lockfile.File
	// Warnings collects what the job has to say about this root.
	Warnings *Warnings
	// NoUnit is set if the root is Terragrunt's copy of a unit that cannot be found.
	NoUnit error

	lockErr error
	notes   []string // These are the warnings that hold in either dialect.
}

// CheckLock returns the reason why the lock cannot be read, and passes on its
// warnings. A lock that does not exist is no error.
func (r Root) CheckLock() error {
	if r.Lock != nil {
		r.Warnings.Add(r.Lock.Warnings...)
	}
	return r.lockErr
}

// WarnEmpty says that the folder has no configuration, and what follows from that.
// The usual cause is a command that was run at the top of a repository.
func (r Root) WarnEmpty(consequence string) {
	r.Warnings.Addf("%s has no configuration files, so %s. For the root modules below it, use -recursive.",
		r.Dir, consequence)
}

// LockedVersion returns zero for a provider that is not locked.
func (r Root) LockedVersion(addr provider.Addr) provider.Version {
	if r.Lock == nil {
		return provider.Version{}
	}
	return r.Lock.Providers[addr].Version
}

// Warnings keeps messages in order, each once. The zero value is empty.
type Warnings struct {
	list []string
	seen map[string]bool
}

// Add adds the messages that are new, each escaped so that it stays one line.
func (w *Warnings) Add(messages ...string) {
	for _, message := range messages {
		message = text.Line(message)
		if w.seen[message] {
			continue
		}
		if w.seen == nil {
			w.seen = map[string]bool{}
		}
		w.seen[message] = true
		w.list = append(w.list, message)
	}
}

// Addf adds one formatted message.
func (w *Warnings) Addf(format string, args ...any) { w.Add(fmt.Sprintf(format, args...)) }

// List returns the messages.
func (w *Warnings) List() []string { return w.list }
