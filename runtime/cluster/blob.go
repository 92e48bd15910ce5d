package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/muster/muster/runtime/internal/wait"
)

const (
	maxInline     = 256 << 10 // A blob of up to this many bytes is held inline.
	transferTries = 6
	transferRate  = 1 << 20 // The first try expects this many bytes a second, and each later try half as many.
)

// blob is data of any size. Small data is held inline. Large data is in the object store, and is deleted there when it
// is read.
type blob struct {
	Data   []byte `json:"data,omitempty"`
	Object string `json:"object,omitempty"` // Object is the name in the object store. It is empty for inline data.
	Size   int64  `json:"size,omitempty"`   // Size is that of the object. It is zero for inline data.
}

// writeBlob makes a blob of what write writes.
func (c *conn) writeBlob(ctx context.Context, write func(io.Writer) error) (blob, error) {
	file, err := c.tempFile()
	if err != nil {
		return blob{}, err
	}
	defer file.Close()
	if err := write(file); err != nil {
		return blob{}, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return blob{}, err
	}
	if size > maxInline {
		return c.putObject(ctx, file, size)
	}
	data, err := io.ReadAll(io.NewSectionReader(file, 0, size))
	return blob{Data: data}, err
}

// putObject puts data in the object store.
func (c *conn) putObject(ctx context.Context, content io.ReaderAt, size int64) (blob, error) {
	b := blob{Object: rand.Text(), Size: size}
	err := c.transfer(ctx, size, func(ctx context.Context, objects jetstream.ObjectStore) error {
		_, err := objects.Put(ctx, jetstream.ObjectMeta{Name: b.Object}, io.NewSectionReader(content, 0, size))
		return err
	})
	return b, err
}

// openBlob downloads a whole blob and returns a reader for it.
func (c *conn) openBlob(ctx context.Context, b blob) (io.ReadCloser, error) {
	if b.Object == "" {
		return io.NopCloser(bytes.NewReader(b.Data)), nil
	}
	file, err := c.tempFile()
	if err != nil {
		return nil, err
	}
	err = c.transfer(ctx, b.Size, func(ctx context.Context, objects jetstream.ObjectStore) error {
		object, err := objects.Get(ctx, b.Object)
		if err != nil {
			return err
		}
		defer object.Close()
		if _, err := io.Copy(io.NewOffsetWriter(file, 0), object); err != nil {
			return err
		}
		_ = objects.Delete(ctx, b.Object) // If this fails, the object expires later.
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// readBlob passes a blob's content to read.
func (c *conn) readBlob(ctx context.Context, b blob, read func(io.Reader) error) error {
	content, err := c.openBlob(ctx, b)
	if err != nil {
		return err
	}
	defer content.Close()
	return read(content)
}

// transfer calls move until it succeeds, at most transferTries times. It does not try while there is no connection.
func (c *conn) transfer(
	ctx context.Context,
	size int64,
	move func(context.Context, jetstream.ObjectStore) error,
) (err error) {
	timeout := heartbeat() + time.Duration(size/transferRate)*time.Second
	for try := 0; try < transferTries; {
		// The timeout and the pause double with each try.
		if c.IsConnected() {
			err = c.tryTransfer(ctx, timeout<<try, move)
			if err == nil {
				return nil
			}
			try++
		}
		if wait.For(ctx, retryPause<<try) != nil {
			return context.Cause(ctx)
		}
	}
	return fmt.Errorf("moving %d bytes through the NATS object store: %w", size, err)
}

// tryTransfer calls move once. If ctx ends, it returns without waiting for move.
func (c *conn) tryTransfer(
	ctx context.Context,
	timeout time.Duration,
	move func(context.Context, jetstream.ObjectStore) error,
) error {
	tryCtx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	objects, err := c.js.ObjectStore(tryCtx, blobBucket)
	if err != nil {
		return err
	}
	// The NATS client honours a deadline while it reads an object, but it ignores cancellation.
	moved := make(chan error, 1)
	go func() { moved <- move(tryCtx, objects) }()
	select {
	case err := <-moved:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// tempFile returns a file that is already unlinked, so that a crash cannot leave it behind.
func (c *conn) tempFile() (*os.File, error) {
	file, err := os.CreateTemp(c.tempDir, "blob")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// copyFrom returns a function that copies r to the writer that it is given.
func copyFrom(r io.Reader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	}
}
