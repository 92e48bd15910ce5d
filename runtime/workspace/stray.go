package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/policy"
)

// StrayFiles finds the changes in a snapshot that are usually mistakes: a very large file, a link that leads out of the
// repository, and the loss of a rule that ignores a file of the user's. The span work ends at the snapshot, and changes
// lists the files that differ in that span. The core later drops the findings that the task's plan foresaw.
func (s *Slot) StrayFiles(ctx context.Context, work core.Span, changes []core.Change) ([]policy.Finding, error) {
	large, err := s.largeFiles(ctx, work, changes)
	if err != nil {
		return nil, err
	}
	unignored, err := s.unignoredFiles(ctx, work.From, changes)
	return slices.Concat(large, s.linksOut(changes), unignored), err
}

// largeFiles finds the files of over [policy.MaxNewFile] bytes that a snapshot adds to its parent.
func (s *Slot) largeFiles(ctx context.Context, work core.Span, changes []core.Change) ([]policy.Finding, error) {
	var candidates []string
	for _, change := range changes {
		if info, err := os.Lstat(filepath.Join(s.Dir, change.Path)); err == nil && info.Size() > policy.MaxNewFile {
			candidates = append(candidates, change.Path)
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	g := s.pool.repo.git
	added, err := g.list(ctx, diffTree("-z", "--name-only", "--find-renames=100%", "--diff-filter=A",
		string(work.From), string(work.To), "--")...)
	if err != nil {
		return nil, err
	}
	var findings []policy.Finding
	for _, name := range intersect(candidates, added) {
		// The object's size counts and not the file's, because Git LFS stores only a pointer.
		out, err := g.text(ctx, "cat-file", "-s", string(work.To)+":"+name)
		if err != nil {
			return nil, err
		}
		if size, _ := strconv.ParseInt(out, 10, 64); size > policy.MaxNewFile {
			findings = append(findings, policy.Finding{Rule: policy.LargeFile, Path: name,
				Detail: "is a new file of over 10 MB that the plan did not foresee. Delete it, or have git ignore it"})
		}
	}
	return findings, nil
}

// linksOut finds the changed symbolic links that lead out of the repository. An absolute one always counts, because it
// does not work in another checkout.
func (s *Slot) linksOut(changes []core.Change) (findings []policy.Finding) {
	for _, change := range changes {
		link := filepath.Join(s.Dir, change.Path)
		target, err := os.Readlink(link)
		// Git tracks nothing below a linked folder, so a link that is reached through one is not in the snapshot.
		if err != nil || !existsWithoutLinks(filepath.Dir(link)) {
			continue
		}
		targetFromTop := filepath.Join(path.Dir(change.Path), target)
		if filepath.IsAbs(target) || !filepath.IsLocal(targetFromTop) {
			findings = append(findings, policy.Finding{Rule: policy.LinkOut, Path: change.Path,
				Detail: "is a symbolic link to " + strconv.Quote(target) + ", which another checkout would not have. " +
					"Delete it, or make it a relative link inside the repository"})
		}
	}
	return findings
}

// unignoredFiles finds the files that git ignores in the user's checkout, and would stop ignoring after the changes.
// Such a file may hold secrets, and the next `git add` would commit it.
func (s *Slot) unignoredFiles(ctx context.Context, base core.Commit, changes []core.Change) ([]policy.Finding, error) {
	repo := s.pool.repo
	oldLines := map[string][]string{} // It holds the lines that each changed .gitignore had in base.
	for _, change := range changes {
		if path.Base(change.Path) == ".gitignore" {
			content, _ := repo.ReadFile(ctx, base, change.Path) // A new file had no rules.
			oldLines[change.Path] = strings.Split(strings.ReplaceAll(string(content), "\r", ""), "\n")
		}
	}
	if len(oldLines) == 0 || repo.isBare() {
		return nil, nil
	}
	ignored, err := repo.git.untracked(ctx, "--exclude-standard", "--ignored", "--directory")
	if err != nil {
		return nil, err
	}
	rulesInCheckout, err := repo.git.ignoreRules(ctx, ignored)
	if err != nil {
		return nil, err
	}
	// Git refuses to judge a path that leads through a link.
	ignored = slices.DeleteFunc(ignored, s.leadsThroughLink)
	rulesInSlot, err := s.git().ignoreRules(ctx, ignored)
	if err != nil {
		return nil, err
	}
	var findings []policy.Finding
	reported := map[ignoreRule]bool{}
	for _, name := range ignored {
		oldRule, newRule := rulesInCheckout[name], rulesInSlot[name]
		isNoLongerIgnored := oldRule.ignores() && !newRule.ignores()
		if !isNoLongerIgnored || reported[oldRule] {
			continue
		}
		_, newRuleIsInChangedFile := oldLines[newRule.file]
		var advice string
		switch {
		case newRuleIsInChangedFile: // The new rule makes an exception for the file.
			advice = fmt.Sprintf("Take the line %q out of %q", newRule.pattern, newRule.file)
		case slices.Contains(oldLines[oldRule.file], oldRule.pattern):
			advice = fmt.Sprintf("Put the line %q back in %q", oldRule.pattern, oldRule.file)
		default:
			continue // The rule is one that the user has not committed, so the workspace never had it.
		}
		reported[oldRule] = true
		findings = append(findings, policy.Finding{Rule: policy.Unignored, Path: strings.TrimSuffix(name, "/"),
			Detail: "is in the person's checkout, and git would no longer ignore it. " + advice})
	}
	return findings, nil
}

// leadsThroughLink reports whether one of the folders in a path is a symbolic link in the slot.
func (s *Slot) leadsThroughLink(name string) bool {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if _, err := os.Readlink(filepath.Join(s.Dir, folder)); err == nil {
			return true
		}
	}
	return false
}

// ignoreRule is a line of an ignore file.
type ignoreRule struct{ file, pattern string }

// ignores is false for no rule at all, and for a rule that makes an exception.
func (r ignoreRule) ignores() bool { return r.pattern != "" && !strings.HasPrefix(r.pattern, "!") }

// ignoreRules returns the rule that decides each path. A path that no rule matches is left out.
func (g git) ignoreRules(ctx context.Context, paths []string) (map[string]ignoreRule, error) {
	fields, err := g.withStdin(nulTerminated(paths)).list(ctx, "check-ignore", "--no-index", "--verbose", "-z", "--stdin")
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	rules := map[string]ignoreRule{}
	// Each match has four fields: the ignore file, the line's number, the pattern and the path.
	for match := range slices.Chunk(fields, 4) {
		file, pattern, name := match[0], match[2], match[3]
		rules[name] = ignoreRule{file: file, pattern: pattern}
	}
	return rules, nil
}
