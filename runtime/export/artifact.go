package export

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/storage"
)

// addArtifacts adds the artifacts that are short text. It leaves out the others, since a secret in them could not be
// masked.
func (b *bundler) addArtifacts(ctx context.Context) error {
	for _, a := range b.run.ArtifactsByName() {
		if a.Size > maxArtifact {
			continue
		}
		file, err := b.Store.Artifacts().Open(string(a.ID))
		if errors.Is(err, storage.ErrNoArtifact) {
			continue
		} else if err != nil {
			return err
		}
		content, err := io.ReadAll(file)
		closeErr := file.Close()
		if err := cmp.Or(err, closeErr, ctx.Err()); err != nil {
			return err
		}
		isText := utf8.Valid(content) && bytes.IndexByte(content, 0) < 0
		if !isText {
			continue
		}
		masked := b.mask.text(string(content))
		if err := b.addFile(artifactFile(a.ID), zip.Deflate, []byte(masked)); err != nil {
			return err
		}
	}
	return nil
}

// Artifact writes an artifact's content.
func (b *Bundle) Artifact(_ context.Context, id core.ArtifactID, w io.Writer) error {
	if b.files[artifactFile(id)] == nil {
		return fmt.Errorf(
			"a bundle has only the artifacts that are text of up to %d MiB; the run's repository has this one",
			maxArtifact>>20,
		)
	}
	r, err := b.open(artifactFile(id), core.MaxArtifact)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = io.Copy(w, r)
	return err
}
