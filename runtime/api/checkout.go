package api

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/muster/muster/runtime/internal/atomicfile"
)

const (
	// idFile, in a checkout's git folder, holds a random id that stays with the checkout when it is renamed.
	idFile = "muster-id"
	// recordFile, in a state folder, holds the checkoutRecord.
	recordFile = "checkout.json"
	// CheckoutsChanged names a file in [Paths.Home] that is replaced when a checkout is added or has moved.
	CheckoutsChanged = "checkouts-changed"
)

// checkoutRecord says which checkout a state folder belongs to.
type checkoutRecord struct {
	Path string `json:"path"` // Path is where the checkout was when its daemon last started.
	ID   string `json:"id"`
}

// inPlace reports whether the checkout is still at the recorded path.
func (r checkoutRecord) inPlace() bool {
	_, err := os.Stat(filepath.Join(r.Path, ".git"))
	return err == nil && readID(r.Path) == r.ID
}

// Register records that the state folder belongs to the checkout, so that it is found after a rename and listed by
// [Checkouts]. Only the daemon calls it.
func (p Paths) Register() error {
	if readID(p.Repo) == "" {
		// If the git folder is read-only, the id stays empty and the checkout is known by its path alone.
		_ = atomicfile.WriteSynced(idPath(p.Repo), []byte(rand.Text()+"\n"))
	}
	record := checkoutRecord{Path: p.Repo, ID: readID(p.Repo)}
	if stored, ok := readRecord(p.State); ok && stored == record {
		return nil
	}
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if err := atomicfile.WriteSynced(filepath.Join(p.State, recordFile), data); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(p.Home, CheckoutsChanged), nil)
}

// Checkout is a checkout in which muster has been used.
type Checkout struct {
	Paths
	// Missing says that the checkout was removed, or was moved to another parent folder and has not run muster since. A
	// checkout that was only renamed is not missing, and Repo is its new path.
	Missing bool
}

// Checkouts lists the checkouts that have a state folder in home.
func Checkouts(home string) []Checkout {
	var checkouts []Checkout
	for state, record := range records(home) {
		checkout := Checkout{Paths: Paths{Repo: record.Path, Home: home, State: state}}
		if !record.inPlace() {
			renamed, found := findRenamed(state, record)
			if found {
				checkout.Repo = renamed
			} else {
				checkout.Missing = true
			}
		}
		checkouts = append(checkouts, checkout)
	}
	return checkouts
}

// findRenamed looks for the checkout of a state folder among the folders beside its recorded path.
func findRenamed(state string, record checkoutRecord) (path string, found bool) {
	parent := filepath.Dir(record.Path)
	home := filepath.Dir(state)
	siblings, _ := os.ReadDir(parent) // If the parent is gone too, there is nowhere to look.
	for _, sibling := range siblings {
		path = filepath.Join(parent, sibling.Name())
		hasSameID := sibling.IsDir() && record.ID != "" && readID(path) == record.ID
		// A copy of the checkout has the same id, but may have a state folder of its own.
		if hasSameID && findState(home, path) == state {
			return path, true
		}
	}
	return "", false
}

// unsafeInPath matches any character but an ASCII letter, a digit, an underscore, a dot or a dash.
var unsafeInPath = regexp.MustCompile(`[^\w.-]`)

// findState returns the state folder of a checkout, or the folder that it should get. The usual name of that folder is
// the checkout's own name, followed by a hash of its path.
func findState(home, repo string) string {
	// Workspaces lie below this name, and many build scripts fail on unusual characters in their path.
	name := unsafeInPath.ReplaceAllString(filepath.Base(repo), "_")
	hash := sha256.Sum256([]byte(repo))
	// The folder's name takes at most 32 characters of the name, and 6 bytes of the hash.
	usual := filepath.Join(home, fmt.Sprintf("%.32s-%.6x", name, hash))
	if belongsTo(usual, repo) {
		return usual
	}
	if state, found := findByID(home, repo); found {
		return state
	}
	// An earlier checkout at the same path may have the usual folder. If so, the suffixes -2, -3 and so on are tried.
	state := usual
	for n := 2; ; n++ {
		if _, taken := readRecord(state); !taken || belongsTo(state, repo) {
			return state
		}
		state = fmt.Sprintf("%s-%d", usual, n)
	}
}

// belongsTo reports whether a state folder is that of the checkout at repo.
// It reads the record before the id, because Register writes them in the opposite order.
func belongsTo(state, repo string) bool {
	record, ok := readRecord(state)
	return ok && record.Path == repo && (record.ID == "" || record.ID == readID(repo))
}

// findByID finds the state folder of a checkout that may have moved. A copy of a checkout has the same id, but it
// does not get the state of the original while that is still in place.
func findByID(home, repo string) (state string, found bool) {
	id := readID(repo)
	if id == "" {
		return "", false
	}
	for candidate, record := range records(home) {
		if record.ID == id && record.Path == repo {
			return candidate, true
		}
		if record.ID == id && !record.inPlace() {
			state, found = candidate, true
		}
	}
	return state, found
}

// records yields each state folder in home with its record.
func records(home string) iter.Seq2[string, checkoutRecord] {
	return func(yield func(string, checkoutRecord) bool) {
		entries, _ := os.ReadDir(home) // Before the first run there is no such folder.
		for _, entry := range entries {
			state := filepath.Join(home, entry.Name())
			if record, ok := readRecord(state); ok && !yield(state, record) {
				return
			}
		}
	}
}

func readRecord(state string) (record checkoutRecord, ok bool) {
	data, err := os.ReadFile(filepath.Join(state, recordFile))
	if err != nil {
		return record, false
	}
	err = json.Unmarshal(data, &record)
	return record, err == nil
}

// readID returns a checkout's id, or the empty string if it has none.
func readID(repo string) string {
	id, _ := os.ReadFile(idPath(repo))
	return strings.TrimSpace(string(id))
}

// idPath returns the path of the checkout's idFile.
func idPath(repo string) string {
	gitDir := filepath.Join(repo, ".git")
	// In a linked worktree or a submodule, .git is a file that names the git folder.
	if link, err := os.ReadFile(gitDir); err == nil {
		gitDir = strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:"))
		if !filepath.IsAbs(gitDir) {
			gitDir = filepath.Join(repo, gitDir)
		}
	}
	return filepath.Join(gitDir, idFile)
}
