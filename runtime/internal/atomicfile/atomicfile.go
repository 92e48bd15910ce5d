// Package atomicfile replaces files in one step, so that a reader sees either the old content or the new.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write replaces the file at path with one that only its owner can read. After a power cut the file may be empty.
// The temporary file lies beside it, under a name that starts with a dot.
func Write(path string, data []byte) error {
	return write(path, data, func(*os.File) error { return nil })
}

// WriteSynced is like Write, but after a power cut the file still has either the old content or the new.
func WriteSynced(path string, data []byte) error {
	return write(path, data, (*os.File).Sync)
}

func write(path string, data []byte, flush func(*os.File) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	err = errors.Join(err, flush(temp), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}
