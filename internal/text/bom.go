package text

import (
	"bufio"
	"errors"
	"io"
)

// bom is the byte-order mark that some editors put at the start of a UTF-8 file.
const bom = "\ufeff"

// TrimBOM returns s without the byte-order mark at its start, if it has one.
func TrimBOM[T string | []byte](s T) T {
	if len(s) >= len(bom) && string(s[:len(bom)]) == bom {
		return s[len(bom):]
	}
	return s
}

// SkipBOM is [TrimBOM] for a stream.
func SkipBOM(r *bufio.Reader) error {
	start, err := r.Peek(len(bom))
	if string(start) == bom {
		_, err = r.Discard(len(bom))
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
