package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
	"github.com/tfdeps/tfdeps/internal/trace"
	"github.com/tfdeps/tfdeps/internal/unzip"
	"github.com/tfdeps/tfdeps/provider"
)

// download reads an offer's archive into the reserved folder, checks it and has
// the cache keep it. The zip that it also returns lasts as long as that folder.
func (in *Installer) download(
	ctx context.Context, o *offer, r reservation, n need,
) (pkg *Package, archive string, err error) {
	mode := unzip.Hash
	if n.files {
		mode = unzip.Unpack
	}
	got, err := in.deliver(ctx, o, r, mode)
	if err != nil {
		return nil, "", err
	}
	pkg = o.describe(got.Digests, got.Dir)
	pkg.Downloaded = got.downloaded
	if _, err := in.compare(ctx, pkg, n); err != nil {
		return nil, "", err
	}
	if n.files {
		exe, err := findExecutable(o.Ref, got.Dir)
		if err == nil {
			err = exe.makeRunnable()
		}
		if err != nil {
			return nil, "", fmt.Errorf("%s from %s: %w", o.Ref, o.origin, err)
		}
	}
	in.keepForLater(ctx, o, got, n)
	pkg.dir, err = in.keep(ctx, r, in.entry(o, got.Digests, got.Dir))
	return pkg, got.Archive, err
}

// receive returns only an archive that is the one its source vouches for.
// The caller has entered the gate for downloads.
func (in *Installer) receive(ctx context.Context, o *offer, stage string, mode unzip.Mode) (*unzip.Received, error) {
	got, err := in.stream(ctx, o, stage, mode)
	if err == nil {
		err = o.checkVouched(got.Digests)
	}
	if err != nil && !errors.As(err, new(*provider.ChecksumError)) {
		err = fmt.Errorf("fetching %s from %s: %w", o.Ref, o.origin, err)
	}
	return got, err
}

func (in *Installer) stream(ctx context.Context, o *offer, stage string, mode unzip.Mode) (*unzip.Received, error) {
	body, size, err := o.open(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	if size > limits.Archive {
		return nil, limits.TooLarge("the archive", limits.Archive)
	}
	var r io.Reader = body
	if o.File == "" {
		inTurn, leave := in.order.Join(ctx, body, size)
		defer leave()
		m := &meter{Reader: inTurn, in: in, event: trace.Stamp(ctx, provider.Event{Ref: o.Ref, Total: size})}
		m.report(provider.DownloadStarted)
		defer m.report(provider.DownloadEnded)
		r = m
	}
	return unzip.Receive(ctx, r, stage, mode, func(zh hashes.Hash) error {
		return o.checkVouched(provider.Digests{ZH: zh})
	})
}

// A meter reports the progress of a download.
type meter struct {
	io.Reader
	in    *Installer
	event provider.Event
	last  time.Time
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.event.Done += int64(n)
	if err != nil || time.Since(m.last) > 100*time.Millisecond {
		m.report(provider.DownloadProgress)
	}
	return n, err
}

func (m *meter) report(kind provider.EventKind) {
	m.event.Kind = kind
	m.last = time.Now()
	m.in.report(m.event)
}
