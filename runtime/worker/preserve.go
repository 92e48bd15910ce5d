package worker

import (
	"bytes"
	"io"
	"log/slog"
	"os"
	"syscall"

	"github.com/muster/muster/runtime/core"
)

// preserveFile notes the content of a file in the workspace, and returns a function that puts that content back.
// Some agents upgrade the repository's settings files when they start. That change is not their work, and it would halt
// the task, because the files are protected. Nothing is done if the file is missing or cannot be read.
func (s *session) preserveFile(name string) (restore func()) {
	before, err := s.readWorkspaceFile(name)
	if err != nil {
		return func() {}
	}
	return func() {
		after, err := s.readWorkspaceFile(name)
		if err != nil || bytes.Equal(before, after) {
			return
		}
		if err := s.writeWorkspaceFile(name, before); err != nil {
			slog.Error("restoring a file that an agent rewrote", "file", name, "err", err)
		}
		s.workspace.sandbox().Refresh()
	}
}

// readWorkspaceFile reads a regular file of at most [core.MaxText] bytes. It follows no link out of the workspace.
func (s *session) readWorkspaceFile(name string) ([]byte, error) {
	root, err := s.workspace.slot.OpenRoot()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Without O_NONBLOCK, opening a named pipe would block.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > core.MaxText {
		return nil, os.ErrInvalid
	}
	return io.ReadAll(file)
}

// writeWorkspaceFile writes a file. It follows no link out of the workspace.
func (s *session) writeWorkspaceFile(name string, content []byte) error {
	root, err := s.workspace.slot.OpenRoot()
	if err != nil {
		return err
	}
	defer root.Close()
	return root.WriteFile(name, content, 0o644)
}
