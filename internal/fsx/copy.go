package fsx

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// CloneOrCopy makes to a file of its own with the content, mode and time of
// from: a clone where the file system has them, and otherwise a copy.
func CloneOrCopy(ctx context.Context, from, to string) error {
	if Clone(from, to) == nil {
		return nil
	}
	return Copy(ctx, from, to)
}

// Copy creates to with the content, mode and modification time of from.
func Copy(ctx context.Context, from, to string) error {
	return derive(from, to, func(dst, src *os.File) error { return copyContent(ctx, dst, src) })
}

// copyContent works in pieces, to notice cancellation. The kernel still does the copying.
func copyContent(ctx context.Context, dst, src *os.File) error {
	for ctx.Err() == nil {
		if _, err := io.CopyN(dst, src, 64<<20); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// derive creates to, has fill give it the content of from, and copies mode and time.
func derive(from, to string, fill func(dst, src *os.File) error) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", from)
	}
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = fill(dst, src); err == nil {
		err = dst.Chmod(info.Mode() & fs.ModePerm)
	}
	if err = errors.Join(err, dst.Close()); err == nil {
		err = os.Chtimes(to, info.ModTime(), info.ModTime())
	}
	if err != nil {
		_ = os.Remove(to)
	}
	return err
}
