package inflate

import (
	"bufio"
	"io"
	"sync"
)

// NewPool returns a decompressor for archive/zip. It reuses the Readers that have
// been closed, since an archive can have a great many small entries.
func NewPool() func(io.Reader) io.ReadCloser {
	pool := &sync.Pool{New: func() any { return NewReader(bufio.NewReaderSize(nil, 4*inputSize)) }}
	return func(compressed io.Reader) io.ReadCloser {
		r := pool.Get().(*Reader)
		r.source.Reset(compressed)
		r.Reset(r.source)
		return &pooled{r, pool}
	}
}

type pooled struct {
	*Reader
	pool *sync.Pool
}

func (p *pooled) Close() error {
	if p.Reader != nil {
		p.pool.Put(p.Reader)
		p.Reader = nil
	}
	return nil
}
