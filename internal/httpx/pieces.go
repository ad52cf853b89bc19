package httpx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tfdeps/tfdeps/internal/text"
)

// CDNs cap the rate of each connection. So a large download that turns out to be slow
// is split: the rest of it is asked for in pieces, on several connections at once, and
// the pieces are delivered in order. They are small, so that the reader can still work
// as the file arrives. After any trouble, the download goes on as one stream.
const (
	pieceSize    = 2 << 20
	piecesAtOnce = 6

	// A download's rate is measured between these two offsets, since every connection starts slowly.
	measureFrom = 2 << 20
	splitAfter  = 6 << 20
	// A smaller file than this is never split.
	leastToSplit = 20 << 20
	// A faster connection than this, in bytes a second, is left alone. Pieces could
	// be slower on it, since each waits a round trip.
	fastRate = 60e6
	// On a slower one than this, a piece would take so long as to look like a stall.
	slowRate = 1e6
)

func looksCapped(bytesPerSecond float64) bool {
	return slowRate < bytesPerSecond && bytesPerSecond < fastRate
}

// errPieceFailed is no failure of the download, which has yet to try the plain way.
var errPieceFailed = errors.New("a range of the file was not served")

// A pieceSource makes the request for one piece.
type pieceSource struct {
	client   *Client
	req      Request
	size     int64
	etag     string
	modified string
}

// newPieceSource returns nil unless resp is a large file whose server offers ranges.
func newPieceSource(c *Client, req Request, resp *http.Response) *pieceSource {
	isLarge := resp.ContentLength >= leastToSplit
	if !isLarge || resp.Header.Get("Accept-Ranges") != "bytes" || isGzipEncoded(resp) {
		return nil
	}
	// The pieces come straight from where the redirects led.
	req.Netrc = req.Netrc && SameOrigin(req.URL, resp.Request.URL)
	req.URL = resp.Request.URL
	return &pieceSource{
		client:   c,
		req:      req,
		size:     resp.ContentLength,
		etag:     strongETag(resp),
		modified: resp.Header.Get("Last-Modified"),
	}
}

// fetch fills buffer with the part of the file that starts at offset.
func (s *pieceSource) fetch(ctx context.Context, offset int64, buffer []byte) error {
	span := fmt.Sprintf("%d-%d", offset, offset+int64(len(buffer))-1)
	header := http.Header{"Accept-Encoding": {"identity"}, "Range": {"bytes=" + span}}
	if validator := cmp.Or(s.etag, s.modified); validator != "" {
		header.Set("If-Range", validator)
	}
	release, err := s.client.enter(ctx, s.req.URL.Host)
	if err != nil {
		return err
	}
	resp, err := s.client.send(ctx, s.req, header)
	release()
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	isThePiece := resp.Header.Get("Content-Range") == fmt.Sprintf("bytes %s/%d", span, s.size)
	sameETag := s.etag == "" || strongETag(resp) == s.etag
	if resp.StatusCode != http.StatusPartialContent || !isThePiece || !sameETag || isGzipEncoded(resp) {
		return &StatusError{Status: resp.StatusCode, URL: shown(resp)}
	}
	_, err = io.ReadFull(resp.Body, buffer)
	return err
}

type piece struct {
	data []byte
	done chan error
}

// A splitBody is a response's body that may change over to pieces.
type splitBody struct {
	ctx    context.Context
	cancel context.CancelFunc
	source *pieceSource

	stream  io.ReadCloser // It is nil once the pieces have taken over.
	offset  int64         // This much has come from the stream.
	waited  time.Duration // The stream has kept the reader waiting for so long, while it was measured.
	judged  bool
	release func() // It lets another download split.

	handOver int64   // The first piece starts here.
	next     int64   // The next piece to ask for starts here.
	queue    []piece // These have been asked for, in order.
	current  []byte  // This is the piece that is being read.
	unread   []byte
}

// split returns a body that has the same bytes as stream, which is the whole file.
func (s *pieceSource) split(ctx context.Context, stream io.ReadCloser) io.ReadCloser {
	b := &splitBody{source: s, stream: stream, release: func() {}}
	b.ctx, b.cancel = context.WithCancel(ctx)
	return b
}

func (b *splitBody) Read(p []byte) (int, error) {
	atHandOver := len(b.queue) > 0 && b.offset == b.handOver
	if b.stream != nil && !atHandOver {
		return b.readStream(p)
	}
	if len(b.unread) == 0 {
		err := b.nextPiece()
		if err != nil && b.stream != nil {
			// The very first piece failed, and the stream can simply go on.
			b.stopPieces()
			return b.readStream(p)
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

func (b *splitBody) readStream(p []byte) (int, error) {
	if len(b.queue) > 0 {
		p = p[:min(int64(len(p)), b.handOver-b.offset)]
	}
	start := time.Now()
	n, err := b.stream.Read(p)
	if b.offset >= measureFrom {
		b.waited += time.Since(start)
	}
	b.offset += int64(n)
	if !b.judged && b.offset >= splitAfter {
		b.judged = true
		b.startPiecesIfSlow()
	}
	return n, err
}

func (b *splitBody) startPiecesIfSlow() {
	if !b.source.client.worthSplitting(float64(b.offset-measureFrom) / b.waited.Seconds()) {
		return
	}
	// Only one download is split at a time, which bounds the memory. Several large
	// ones have several connections as it is.
	splitting := &b.source.client.splitting
	if !splitting.TryLock() {
		return
	}
	b.release = splitting.Unlock
	// The stream has one more piece's worth to deliver, while the first pieces come.
	b.handOver = b.offset + pieceSize
	b.next = b.handOver
	for range piecesAtOnce {
		b.ask(make([]byte, pieceSize))
	}
}

// ask starts to fetch the next piece into buffer, if the file has more.
func (b *splitBody) ask(buffer []byte) {
	if b.next >= b.source.size {
		return
	}
	offset := b.next
	p := piece{data: buffer[:min(pieceSize, b.source.size-offset)], done: make(chan error, 1)}
	b.next += pieceSize
	b.queue = append(b.queue, p)
	go func() { p.done <- b.source.fetch(b.ctx, offset, p.data) }()
}

// nextPiece waits for the piece that follows, and uses the last one's buffer for a further one.
func (b *splitBody) nextPiece() error {
	if b.current != nil {
		b.ask(b.current)
		b.current = nil
	}
	if len(b.queue) == 0 {
		b.stopPieces()
		return io.EOF
	}
	p := b.queue[0]
	b.queue = b.queue[1:]
	if err := b.await(p); err != nil {
		b.source.client.log.DebugContext(b.ctx, "going on without ranges", "error", text.Line(err.Error()))
		return errPieceFailed
	}
	if b.stream != nil {
		_ = b.stream.Close()
		b.stream = nil
	}
	b.current, b.unread = p.data, p.data
	return nil
}

// await gives up on the first piece before the wait would count as a stall. A server
// that allows each client one connection does not answer while the stream is open.
func (b *splitBody) await(p piece) error {
	if b.stream == nil {
		return <-p.done
	}
	select {
	case err := <-p.done:
		return err
	case <-time.After(b.source.client.timeout / 2):
		return errStalled
	}
}

func (b *splitBody) stopPieces() {
	b.cancel()
	b.queue = nil
	b.release()
	b.release = func() {}
}

func (b *splitBody) Close() error {
	b.stopPieces()
	if b.stream == nil {
		return nil
	}
	return b.stream.Close()
}
