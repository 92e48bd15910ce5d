package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// This file reads the files and the log of commits, without a checkout.

// File is a file or a symbolic link in a commit.
type File struct {
	Path string
	Blob string // Blob is the id of the git object that holds the content.
}

// Files lists a commit's files.
func (r *Repo) Files(ctx context.Context, commit core.Commit) ([]File, error) {
	entries, err := r.listTree(ctx, commit)
	var files []File
	for _, entry := range entries {
		if entry.kind == "blob" {
			files = append(files, File{Path: entry.path, Blob: entry.id})
		}
	}
	return files, err
}

// treeEntry is an entry of a git tree. Its kind is "blob", "tree", or "commit" for a submodule.
type treeEntry struct{ mode, kind, id, path string }

func (e treeEntry) isSubmodule() bool { return e.kind == "commit" }

// These are the modes that git gives to the entries of a tree or an index.
const (
	gitModeFile       = "100644"
	gitModeExecutable = "100755"
	gitModeLink       = "120000"
	gitModeSubmodule  = "160000"
	gitModeMissing    = "000000" // A diff gives this mode to a file that does not exist on that side.
)

// listTree lists everything in a commit, with each folder before its contents. The caller must not change the list.
func (r *Repo) listTree(ctx context.Context, commit core.Commit) ([]treeEntry, error) {
	ask := func() ([]treeEntry, error) { return readTree(ctx, r.git, commit) }
	if !isObjectID(commit) { // A name can come to mean another commit, so its answer is not cached.
		return ask()
	}
	// A merge often has the same tree as the attempt, which was listed a moment ago. So the cache's key is the tree's id
	// where that is known.
	if written, found := r.recentCommits.find(commit); found {
		return cachedList(&r.recentTrees, string(written.tree), ask)
	}
	return cachedList(&r.recentTrees, string(commit), ask)
}

func readTree(ctx context.Context, g git, commit core.Commit) ([]treeEntry, error) {
	lines, err := g.list(ctx, "ls-tree", "-r", "-t", "-z", string(commit))
	if err != nil {
		return nil, err
	}
	entries := make([]treeEntry, len(lines))
	for i, line := range lines {
		entries[i] = parseTreeEntry(line)
	}
	return entries, nil
}

// parseTreeEntry parses a line of `git ls-tree`, which has the form "mode kind id\tpath".
func parseTreeEntry(line string) (entry treeEntry) {
	entry.mode, line, _ = strings.Cut(line, " ")
	entry.kind, line, _ = strings.Cut(line, " ")
	entry.id, entry.path, _ = strings.Cut(line, "\t")
	return entry
}

// blobHeader matches the line that `git cat-file --batch` prints before a file's content: its id, its type and its
// size.
var blobHeader = regexp.MustCompile(`^[0-9a-f]+ blob \d+$`)

// ReadFile returns a file as a commit stores it. If there is none, the error is [fs.ErrNotExist].
func (r *Repo) ReadFile(ctx context.Context, commit core.Commit, path string) ([]byte, error) {
	out, err := r.git.withStdin(string(commit)+":"+path+"\x00").text(ctx, "cat-file", "-z", "--batch")
	if err != nil {
		return nil, err
	}
	// Git prints a newline after the content, and text has removed it.
	header, content, _ := strings.Cut(out, "\n")
	if !blobHeader.MatchString(header) {
		return nil, fmt.Errorf("%s at %.12s: %w", path, commit, fs.ErrNotExist)
	}
	return []byte(content), nil
}

// logEntry is a commit as [Repo.log] describes it.
type logEntry struct {
	core.Point
	Parents []core.Commit
	Author  identity
	Message string
}

func (e logEntry) isMerge() bool { return len(e.Parents) > 1 }

// log lists the commits that `git rev-list` picks with the given arguments, oldest first.
func (r *Repo) log(ctx context.Context, args ...string) ([]logEntry, error) {
	const format = "--format=%H%x00%T%x00%an%x00%ae%x00%P%x00%B%x00"
	// These are the positions of a commit's fields in that format.
	const (
		commitID = iota
		treeID
		authorName
		authorEmail
		parentIDs
		message
		fieldsPerCommit
	)
	command := []string{"rev-list", "--reverse", "--topo-order", "--no-commit-header", format}
	allFields, err := r.git.list(ctx, slices.Concat(command, args, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	var log []logEntry
	for fields := range slices.Chunk(allFields, fieldsPerCommit) {
		commit := core.Commit(strings.TrimSpace(fields[commitID])) // Git puts a newline between two commits.
		entry := logEntry{
			Point:   core.Point{Commit: commit, Tree: core.Tree(fields[treeID])},
			Author:  identity{name: fields[authorName], email: fields[authorEmail]},
			Message: strings.TrimRight(fields[message], "\n"),
		}
		for parent := range strings.FieldsSeq(fields[parentIDs]) {
			entry.Parents = append(entry.Parents, core.Commit(parent))
		}
		log = append(log, entry)
	}
	return log, nil
}

// RecentMessages returns the messages of the latest commits up to at, newest first. It leaves out merges.
func (r *Repo) RecentMessages(ctx context.Context, at core.Commit, count int) ([]string, error) {
	entries, err := r.log(ctx, "--no-merges", "--max-count="+strconv.Itoa(count), string(at))
	var messages []string
	for _, entry := range slices.Backward(entries) {
		messages = append(messages, entry.Message)
	}
	return messages, err
}

// HasWord reports whether a text file of a commit holds a word. In a partial clone it returns true without searching,
// because a search would download every file. It also returns true if git fails.
func (r *Repo) HasWord(ctx context.Context, commit core.Commit, word string) bool {
	if r.Partial() {
		return true
	}
	err := r.git.run(ctx, "grep", "-q", "-I", "-F", "-w", "-e", word, string(commit), "--")
	return !answeredNo(err)
}
