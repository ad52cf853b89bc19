package httpx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/tfdeps/tfdeps/internal/limits"
)

// headway is how much a try must deliver to renew the allowance of retries, so
// that a large file survives a link that keeps breaking.
const headway = 1 << 20

var errChanged = permanent{errors.New("the file changed on the server during the download; try again")}

// Download starts to fetch a file, and gives its size or -1. It asks for the bytes
// that the server stores, and decodes an archive that is sent gzip-encoded all the same.
//
// A body that stalls or breaks off is fetched again inside Read: from where it
// stopped if the server serves ranges, and otherwise from the start. The silence
// that counts as a stall doubles with each one, as a pull-through mirror may need
// a long time for its first byte. Close may be called during a Read, and ends it.
func (c *Client) Download(ctx context.Context, req Request) (io.ReadCloser, int64, error) {
	d, err := c.start(ctx, req)
	if err != nil {
		return nil, 0, err
	}
	return d.content()
}

// ErrUnchanged means that the server still has the file that the caller has.
var ErrUnchanged = errors.New("the file has not changed")

// DownloadIfChanged is like [Client.Download], but gives the file's strong ETag, or "".
// It returns [ErrUnchanged] if that is still the known one, which may be empty.
func (c *Client) DownloadIfChanged(
	ctx context.Context, req Request, known string,
) (body io.ReadCloser, etag string, err error) {
	isConditional := known != "" && httpguts.ValidHeaderFieldValue(known)
	if isConditional {
		header := http.Header{"If-None-Match": {known}}
		maps.Copy(header, req.Header)
		req.Header = header
	}
	d, err := c.start(ctx, req)
	if status, ok := errors.AsType[*StatusError](err); ok && isConditional && status.Status == http.StatusNotModified {
		return nil, "", ErrUnchanged
	}
	if err != nil {
		return nil, "", err
	}
	etag = d.etag
	body, _, err = d.content()
	return body, etag, err
}

func (c *Client) start(ctx context.Context, req Request) (*download, error) {
	d := &download{client: c, req: req, limit: cmp.Or(req.Limit, limits.Archive), size: -1, patience: c.timeout}
	d.renewAllowance()
	d.ctx, d.cancel = context.WithCancel(ctx)
	if err := d.connect(); err != nil {
		d.cancel()
		return nil, err
	}
	return d, nil
}

// content returns the file and its size, or -1.
func (d *download) content() (io.ReadCloser, int64, error) {
	if d.encoded {
		return d.decoded()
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
	body     *watchedBody // It is nil between tries.
	err      error        // Once it is set, every Read returns it.
	size     int64        // It is -1 if the server has not said.
	etag     string
	modified string
	offset   int64  // This many bytes were delivered to the caller.
	crc      uint32 // The CRC of those bytes shows whether a restart brings another file.
	resumed  int64  // The current try began at this offset.
	tries    allowance
	mayRenew bool          // A refused URL may be replaced by a new one.
	encoded  bool          // The body is gzip-encoded, and a range of it cannot be asked for.
	patience time.Duration // A silence this long counts as a stall.
	noRanges bool          // The server has refused a request for a range.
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
	hasAllBytes := d.offset == d.size
	endedCleanly := d.size < 0 && err == io.EOF //nolint:errorlint // A wrapped EOF is a broken connection.
	switch {
	case d.offset > d.limit:
		return 0, d.req.failed(limits.TooLarge("the file", d.limit))
	case err == nil:
		return n, nil
	case hasAllBytes || endedCleanly:
		return n, io.EOF
	case errors.Is(err, errPieceFailed):
		d.hangUp()
		return n, nil
	}
	if d.offset-d.resumed >= headway {
		d.renewAllowance()
	}
	return n, d.fail(d.req.failed(fmt.Errorf("the download broke off after %d bytes: %w", d.offset, unexpected(err))))
}

func (d *download) renewAllowance() {
	d.tries = allowance{retries: d.client.downloadRetries}
	d.mayRenew = d.req.Renew != nil
}

// renewURL replaces the request after the server has refused it.
func (d *download) renewURL(refusal error) error {
	d.hangUp()
	d.mayRenew = false
	fresh, err := d.req.Renew(d.ctx)
	if err != nil {
		return fmt.Errorf("%w; asking for a new URL: %w", refusal, err)
	}
	fresh.Renew = d.req.Renew
	d.req = fresh
	return nil
}

// fail ends a try, and returns nil when it is time for the next.
func (d *download) fail(err error) error {
	if d.body != nil && d.body.watchdog.Stalled() {
		err = d.req.failed(fmt.Errorf("timed out: nothing arrived for %s", d.patience))
		d.patience = min(2*d.patience, 16*d.client.timeout)
	}
	d.hangUp()
	err = d.client.pause(d.ctx, err, &d.tries)
	if err != nil && d.ctx.Err() != nil {
		return d.req.failed(d.ctx.Err())
	}
	return err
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
		ranged := d.offset > 0 && !d.noRanges && !d.encoded
		err := d.open(ranged)
		if err == nil {
			d.resumed = d.offset
			return nil
		}
		switch {
		case d.mayRenew && MayHaveExpired(err):
			err = d.renewURL(err)
		case ranged && refusesRange(err):
			d.noRanges = true
			d.hangUp()
			continue
		default:
			err = d.fail(err)
		}
		if err != nil {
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
	release, err := d.client.enter(d.ctx, d.req.URL.Host)
	if err != nil {
		return err
	}
	ctx, watchdog := NewWatchdog(d.ctx, d.patience)
	d.body = &watchedBody{watchdog: watchdog, patience: d.patience}
	resp, err := d.client.send(ctx, d.req, header) //nolint:bodyclose // hangUp closes it
	release()
	watchdog.Pause()
	if err != nil {
		return err
	}
	d.body.source = resp.Body
	if resp.StatusCode == http.StatusPartialContent {
		return d.resume(resp)
	}
	if pieces := newPieceSource(d.client, d.req, resp); pieces != nil && d.offset == 0 {
		d.body.source = pieces.split(ctx, resp.Body)
	}
	return d.restart(resp)
}

// resume accepts a partial response only if it is the rest of the same file.
func (d *download) resume(resp *http.Response) error {
	var first, last, size int64
	_, err := fmt.Sscanf(resp.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size)
	isTheRest := err == nil && first == d.offset && last == size-1
	sameSize := d.size < 0 || size == d.size
	sameETag := d.etag == "" || strongETag(resp) == d.etag
	if !isTheRest || !sameSize || !sameETag || isGzipEncoded(resp) {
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
	sizeChanged := d.size >= 0 && resp.ContentLength >= 0 && resp.ContentLength != d.size
	if d.offset > 0 && sizeChanged {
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
	d.encoded = isGzipEncoded(resp)
	d.etag = strongETag(resp)
	d.modified = resp.Header.Get("Last-Modified")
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
