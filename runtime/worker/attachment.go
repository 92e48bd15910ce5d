package worker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/muster/muster/acp"
	"github.com/muster/muster/runtime/core"
)

// loadAttachments reads attachments from the store. It also copies each into the workspace's temporary folder, where an
// agent can read it if its provider takes no such file in a prompt. A remote worker has no store, and loads none.
func (s *session) loadAttachments(attachments []core.Attachment) ([]acp.Attachment, error) {
	if len(attachments) == 0 || s.w.OpenArtifact == nil {
		return nil, nil
	}
	// The agent can write to this folder. Opening it as a root keeps a symbolic link from leading a write elsewhere.
	tmp, err := os.OpenRoot(s.workspace.slot.Tmp)
	if err != nil {
		return nil, err
	}
	defer tmp.Close()
	loaded := make([]acp.Attachment, len(attachments))
	for i, attachment := range attachments {
		id := core.ArtifactID(attachment.ID)
		data, err := s.w.readArtifact(id)
		if err != nil {
			return nil, fmt.Errorf("reading the attachment %s: %w", attachment.Name, err)
		}
		name := "attached-" + id.Short() + "-" + filepath.Base(attachment.Name)
		loaded[i] = acp.Attachment{Name: attachment.Name, Data: data}
		// If the copy cannot be written, the attachment is sent without a path.
		if err := writeNew(tmp, name, data); err == nil {
			loaded[i].Path = filepath.Join(s.workspace.slot.Tmp, name)
		}
	}
	return loaded, nil
}

func (w *Worker) readArtifact(id core.ArtifactID) ([]byte, error) {
	file, err := w.OpenArtifact(id)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// writeNew writes a file in place of whatever has its name. It never opens what is there, which could be a named pipe.
func writeNew(root *os.Root, name string, data []byte) error {
	_ = root.Remove(name) // If this fails and something is left there, OpenFile fails too.
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
