package unzip

import (
	"context"
	"crypto/sha256"
	"io"
	"os"
	"sync"

	"github.com/tfdeps/tfdeps/hashes"
	"github.com/tfdeps/tfdeps/internal/limits"
)

// A spool is a file that one goroutine reads while another is still writing it,
// so that a slow inflater never holds a download up.
type spool struct {
	file *os.File
	read int64 // belongs to the reader

	mu      sync.Mutex
	grown   sync.Cond
	written int64
	ended   bool
}

func newSpool(f *os.File) *spool {
	s := &spool{file: f}
	s.grown.L = &s.mu
	return s
}

// fill copies r into the file, and returns the zh hash of what it wrote.
func (s *spool) fill(ctx context.Context, r io.Reader) (hashes.Hash, error) {
	defer s.advance(0, true)
	sum := sha256.New()
	buf := make([]byte, chunkSize)
	for size := int64(0); ctx.Err() == nil; {
		// TLS delivers 16 KiB at a time. Larger writes cost the kernel much less.
		n, readErr := readChunk(r, buf)
		if size+int64(n) > limits.Archive {
			return "", limits.TooLarge("the archive", limits.Archive)
		}
		sum.Write(buf[:n])
		if _, err := s.file.WriteAt(buf[:n], size); err != nil {
			return "", err
		}
		size += int64(n)
		s.advance(int64(n), false)
		if readErr == io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection.
			return hashes.FromSHA256([sha256.Size]byte(sum.Sum(nil))), nil
		}
		if readErr != nil {
			return "", readErr
		}
	}
	return "", ctx.Err()
}

func (s *spool) advance(n int64, ended bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written += n
	s.ended = ended
	s.grown.Signal()
}

// Read waits for bytes that it has not yet returned.
func (s *spool) Read(p []byte) (int, error) {
	s.mu.Lock()
	for s.read == s.written && !s.ended {
		s.grown.Wait()
	}
	available := s.written - s.read
	s.mu.Unlock()
	if available == 0 {
		return 0, io.EOF
	}
	n, err := s.file.ReadAt(p[:min(int64(len(p)), available)], s.read)
	s.read += int64(n)
	return n, err
}
