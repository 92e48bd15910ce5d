package agenthome

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"regexp"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/muster/muster/runtime/core"
)

// A conversation is a folder in the store, at conversations/TRACE/RANDOM. Its "files" folder belongs to the agent.
// Beside that is an empty file named after the session's id, by which the conversation is found again.
//
// Each conversation has its own folder, so that no agent can read or change another's.
type conversation struct{ dir string }

func (c conversation) files() string { return filepath.Join(c.dir, "files") }

const markerPrefix = "session-"

// markerName returns the name of the empty file by which a session's conversation is found. The id is hashed, because
// an agent chooses it.
func markerName(session string) string {
	return fmt.Sprintf("%s%x", markerPrefix, sha256.Sum256([]byte(session)))
}

// conversationsOf returns the folder that holds a run's conversations.
func (s *Store) conversationsOf(trace core.TraceID) string {
	return filepath.Join(s.dir, "conversations", cmp.Or(string(trace), "no-run"))
}

// openConversation finds the conversation to load in the store. If it is not there, it creates one, and fills it from
// the user's own home if the conversation is there.
func (s *Store) openConversation(spec Spec) (conversation, error) {
	if spec.Session != "" {
		// The conversation can belong to another run, such as the one that this run was forked from.
		allRuns := filepath.Dir(s.conversationsOf(spec.Trace))
		for _, trace := range []string{string(spec.Trace), "*"} {
			pattern := filepath.Join(trace, "*", markerName(spec.Session))
			found, _ := doublestar.Glob(os.DirFS(allRuns), pattern)
			if len(found) > 0 {
				return conversation{dir: filepath.Join(allRuns, filepath.Dir(found[0]))}, nil
			}
		}
	}
	if err := os.MkdirAll(s.conversationsOf(spec.Trace), 0o700); err != nil {
		return conversation{}, err
	}
	dir, err := os.MkdirTemp(s.conversationsOf(spec.Trace), "")
	if err != nil {
		return conversation{}, err
	}
	created := conversation{dir: dir}
	if err := os.Mkdir(created.files(), 0o700); err != nil {
		return created, err
	}
	return created, created.importFromUser(spec)
}

// plainSessionID matches the ids that are safe to put in a glob. An agent chooses its ids.
var plainSessionID = regexp.MustCompile(`^[\w-]{8,}$`)

// maxImportedFiles is the most files that a conversation's folder may have. A larger folder is not imported.
const maxImportedFiles = 100 * maxCopiedFiles

// importFromUser copies the conversation to load from the user's own home. It is there if it was made with the
// sandbox off, or by a release of muster that had no throw-away homes.
func (c conversation) importFromUser(spec Spec) error {
	layout := spec.Layout
	if layout.ConversationFiles == nil || !plainSessionID.MatchString(spec.Session) {
		return nil
	}
	folder := layout.UserPath(spec.UserEnv, cmp.Or(layout.OwnConversations, layout.Conversations))
	for _, glob := range layout.ConversationFiles(spec.Session) {
		names, err := doublestar.Glob(os.DirFS(folder), glob)
		if err != nil {
			return err
		}
		for _, name := range names {
			source := filepath.Join(folder, name)
			files, fits := listFiles(source, maxImportedFiles, math.MaxInt64)
			if !fits {
				slog.Warn("a conversation has too many files to import", "folder", source, "limit", maxImportedFiles)
			}
			if err := copyFiles(source, filepath.Join(c.files(), name), files); err != nil {
				return err
			}
		}
	}
	return nil
}

// KeepConversation records that the home holds the conversation with this id, so that a later home can load it. It does
// nothing if h is nil.
func (h *Home) KeepConversation(session string) error {
	if h == nil {
		return nil
	}
	return os.WriteFile(filepath.Join(h.conversation.dir, markerName(session)), nil, 0o600)
}

// removeUnlessKept deletes a conversation that has no marker from [Home.KeepConversation]. muster often starts an agent
// early and never prompts it.
func (c conversation) removeUnlessKept() {
	if c.dir == "" {
		return
	}
	if markers, _ := doublestar.Glob(os.DirFS(c.dir), markerPrefix+"*"); len(markers) > 0 {
		return
	}
	if err := os.RemoveAll(c.dir); err != nil {
		slog.Error("deleting an unused conversation", "err", err)
	}
}

// DeleteConversations deletes the conversations of a run.
func (s *Store) DeleteConversations(trace core.TraceID) error {
	return os.RemoveAll(s.conversationsOf(trace))
}
