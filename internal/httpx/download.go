package httpx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// headway is how much a try must deliver to renew the allowance of retries, so
// that a large file survives a link that keeps breaking.
const headway = 1 << 20

var errChanged = permanent{errors.New("the file changed on the server during the download; try again")}

// Download starts to fetch a file, and gives its size or -1. The bytes are those
// that the server stores: no content encoding is undone.
//
// A body that stalls or breaks off is fetched again inside Read: from where it
// stopped if the server serves ranges, and otherwise from the start. The silence
// that counts as a stall doubles with each one, as a pull-through mirror may need
// a long time for its first byte. Close may be called during a Read, and ends it.
func (c *Client) Download(ctx context.Context, req Request) (io.ReadCloser, int64, error) {
	d := &download{client: c, req: req, limit: cmp.Or(req.Limit, limits.Archive), size: -1, patience: c.timeout}
	d.ctx, d.cancel = context.WithCancel(ctx)
	if err := d.connect(); err != nil {
		d.cancel()
		return nil, 0, err
	}
	return d, d.size, nil
}

type download struct {
	client *Client
	req    Request
	limit  int64
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	body     *watchedBody // nil between tries
	err      error        // once set, the answer to every Read
	size     int64
	etag     string
	modified string
	offset   int64  // bytes delivered
	crc      uint32 // of those bytes, to notice a restart that brings another file
	resumed  int64  // the offset at which this try began
	failures int
	patience time.Duration
	noRanges bool
}

func (d *download) Read(p []byte) (n int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for n == 0 && len(p) > 0 && d.err == nil {
		if d.body == nil {
			d.err = d.connect()
		} else {
			n, d.err = d.read(p)
		}
	}
	return n, d.err
}

func (d *download) Close() error {
	d.cancel()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hangUp()
	d.err = d.req.failed(context.Canceled)
	return nil
}

// read reads from the current try. After a failure that deserves another, it
// hangs up and returns no error.
func (d *download) read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	d.offset += int64(n)
	d.crc = crc32.Update(d.crc, crc32.IEEETable, p[:n])
	switch {
	case d.offset > d.limit:
		return 0, d.req.failed(limits.TooLarge("the file", d.limit))
	case err == nil:
		return n, nil
	case d.offset == d.size || d.size < 0 && err == io.EOF: //nolint:errorlint // a wrapped EOF is a broken connection
		return n, io.EOF
	}
	if d.offset-d.resumed >= headway {
		d.failures = 0
	}
	return n, d.fail(d.req.failed(fmt.Errorf("the download broke off after %d bytes: %w", d.offset, unexpected(err))))
}

// fail ends a try, and returns nil when it is time for the next.
func (d *download) fail(err error) error {
	if d.body != nil && d.body.stalled() {
		err = d.req.failed(fmt.Errorf("timed out: nothing arrived for %s", d.patience))
		d.patience = min(2*d.patience, 16*d.client.timeout)
	}
	d.hangUp()
	d.failures++
	return d.client.pause(d.ctx, d.req, err, d.failures, d.client.downloadRetries)
}

func (d *download) hangUp() {
	if d.body != nil {
		d.body.close()
		d.body = nil
	}
}

// connect tries until d.body is positioned at d.offset.
func (d *download) connect() error {
	for {
		ranged := d.offset > 0 && !d.noRanges
		err := d.open(ranged)
		if err == nil {
			d.resumed = d.offset
			return nil
		}
		if ranged && refusesRange(err) {
			d.noRanges = true
			d.hangUp()
		} else if err := d.fail(err); err != nil {
			return err
		}
	}
}

// refusesRange reports whether a plain GET might succeed where a ranged one failed.
func refusesRange(err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	return ok && status.Status != http.StatusTooManyRequests && status.Status != http.StatusServiceUnavailable
}

func (d *download) open(ranged bool) error {
	header := http.Header{"Accept-Encoding": {"identity"}}
	if ranged {
		header.Set("Range", fmt.Sprintf("bytes=%d-", d.offset))
		if validator := cmp.Or(d.etag, d.modified); validator != "" {
			header.Set("If-Range", validator)
		}
	}
	release, err := d.client.acquire(d.ctx)
	if err != nil {
		return err
	}
	d.body = watch(d.ctx, d.patience)
	resp, err := d.client.send(d.body.ctx, d.req, header) //nolint:bodyclose // hangUp closes it
	release()
	d.body.timer.Stop()
	if err != nil {
		return err
	}
	d.body.source = resp.Body
	if resp.StatusCode == http.StatusPartialContent {
		return d.resume(resp)
	}
	return d.restart(resp)
}

// resume accepts a partial response only if it is the rest of the same file.
func (d *download) resume(resp *http.Response) error {
	var first, last, size int64
	_, err := fmt.Sscanf(resp.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size)
	if err != nil || first != d.offset || last != size-1 || d.size >= 0 && size != d.size ||
		d.etag != "" && strongETag(resp) != d.etag {
		return &StatusError{Status: resp.StatusCode, URL: shown(resp)}
	}
	d.size = size
	return nil
}

// restart accepts the whole file, and skips what was delivered already.
func (d *download) restart(resp *http.Response) error {
	if resp.ContentLength > d.limit {
		return d.req.failed(limits.TooLarge("the file", d.limit))
	}
	if d.offset > 0 && d.size >= 0 && resp.ContentLength >= 0 && resp.ContentLength != d.size {
		return d.req.failed(errChanged)
	}
	skipped := crc32.NewIEEE()
	if _, err := io.CopyN(skipped, d.body, d.offset); err != nil {
		return d.req.failed(unexpected(err))
	}
	if skipped.Sum32() != d.crc {
		return d.req.failed(errChanged)
	}
	if d.offset == 0 || d.size < 0 {
		d.size = resp.ContentLength
	}
	d.etag, d.modified = strongETag(resp), resp.Header.Get("Last-Modified")
	return nil
}

func strongETag(resp *http.Response) string {
	if tag := resp.Header.Get("Etag"); strings.HasPrefix(tag, `"`) {
		return tag
	}
	return ""
}

// unexpected keeps a short body from passing for the end of the file.
func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
