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
	maxInline   = 256 << 10
	parcelTries = 6
	parcelRate  = 1 << 20 // bytes a second that the first try expects; each later one expects half
)

// parcel is bytes of any size: a few travel with it, and more wait in the object store, to be opened once.
type parcel struct {
	Data   []byte `json:"data,omitempty"`
	Object string `json:"object,omitempty"`
	Size   int64  `json:"size,omitempty"`
}

// pack makes a parcel of what write writes.
func (c *conn) pack(ctx context.Context, write func(io.Writer) error) (parcel, error) {
	file, err := c.scratch()
	if err != nil {
		return parcel{}, err
	}
	defer file.Close()
	if err := write(file); err != nil {
		return parcel{}, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return parcel{}, err
	}
	if size > maxInline {
		return c.store(ctx, file, size)
	}
	data, err := io.ReadAll(io.NewSectionReader(file, 0, size))
	return parcel{Data: data}, err
}

// store puts bytes in the object store.
func (c *conn) store(ctx context.Context, content io.ReaderAt, size int64) (parcel, error) {
	p := parcel{Object: rand.Text(), Size: size}
	return p, c.transfer(ctx, size, func(ctx context.Context, objects jetstream.ObjectStore) error {
		_, err := objects.Put(ctx, jetstream.ObjectMeta{Name: p.Object}, io.NewSectionReader(content, 0, size))
		return err
	})
}

// open returns a parcel's bytes once all have arrived.
func (c *conn) open(ctx context.Context, p parcel) (io.ReadCloser, error) {
	if p.Object == "" {
		return io.NopCloser(bytes.NewReader(p.Data)), nil
	}
	file, err := c.scratch()
	if err != nil {
		return nil, err
	}
	err = c.transfer(ctx, p.Size, func(ctx context.Context, objects jetstream.ObjectStore) error {
		object, err := objects.Get(ctx, p.Object)
		if err != nil {
			return err
		}
		defer object.Close()
		_, err = io.Copy(io.NewOffsetWriter(file, 0), object)
		if err == nil {
			_ = objects.Delete(ctx, p.Object) // or else it expires
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// unpack hands a parcel's bytes to read.
func (c *conn) unpack(ctx context.Context, p parcel, read func(io.Reader) error) error {
	content, err := c.open(ctx, p)
	if err != nil {
		return err
	}
	defer content.Close()
	return read(content)
}

// transfer tries until move succeeds. Time without a connection uses up no try.
func (c *conn) transfer(
	ctx context.Context,
	size int64,
	move func(context.Context, jetstream.ObjectStore) error,
) (err error) {
	patience := beat() + time.Duration(size/parcelRate)*time.Second
	for try := 0; try < parcelTries; {
		if c.IsConnected() {
			err = c.tryTransfer(ctx, patience<<try, move)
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

func (c *conn) tryTransfer(
	ctx context.Context,
	patience time.Duration,
	move func(context.Context, jetstream.ObjectStore) error,
) error {
	try, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	objects, err := c.js.ObjectStore(try, parcelBucket)
	if err != nil {
		return err
	}
	// Reading an object heeds a deadline, but no cancellation.
	moved := make(chan error, 1)
	go func() { moved <- move(try, objects) }()
	select {
	case err := <-moved:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// scratch is a file with no name, so that no crash leaves it behind.
func (c *conn) scratch() (*os.File, error) {
	file, err := os.CreateTemp(c.spool, "parcel")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func copyFrom(r io.Reader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	}
}
