package workspace

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/runtime/core"
)

// writeGitDir gives the checkout that g has just filled a repository of its own, with a detached HEAD.
// It is built out of the agent's reach and moved in.
func (s *Slot) writeGitDir(ctx context.Context, repo *Repo, g git, head, files core.Commit) error {
	contents, err := repo.gitDirFiles(ctx, head)
	if err != nil {
		return err
	}
	draft := s.place.file("git")
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	for _, folder := range []string{".", "objects", "objects/info", "refs", "info"} {
		if err := os.Mkdir(filepath.Join(draft, folder), 0o755); err != nil {
			return err
		}
	}
	for name, content := range contents {
		if err := os.WriteFile(filepath.Join(draft, name), content, 0o644); err != nil {
			return err
		}
	}
	index := filepath.Join(draft, "index")
	if err := copyIndex(g.index, index); err != nil {
		return err
	}
	if head != files {
		g.index = index
		if err := g.run(ctx, "read-tree", "--reset", string(head)); err != nil {
			return err
		}
	}
	return os.Rename(draft, filepath.Join(g.dir, ".git"))
}

func (r *Repo) gitDirFiles(ctx context.Context, head core.Commit) (map[string][]byte, error) {
	config, refs, err := r.template.get(ctx, r)
	files := map[string][]byte{
		"HEAD":                    []byte(head + "\n"),
		"config":                  config,
		"packed-refs":             refs,
		"objects/info/alternates": []byte(filepath.Join(r.commonDir, "objects") + "\n"),
	}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		if content, err := os.ReadFile(filepath.Join(r.commonDir, name)); err == nil {
			files[name] = content
		}
	}
	return files, err
}

// templateAge is how far a private repository's view of the user's refs and settings may lag.
// They are there for the agent's convenience, and listing many refs is slow.
const templateAge = time.Minute

type templateCache struct {
	mu           sync.Mutex
	made         time.Time
	config, refs []byte
}

func (t *templateCache) get(ctx context.Context, r *Repo) (config, refs []byte, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.made) > templateAge {
		settings, err := readConfig(ctx, r.git)
		if err != nil {
			return nil, nil, err
		}
		list, err := r.git.text(
			ctx,
			"for-each-ref",
			"--format=%(objectname) %(refname)",
			"refs/heads",
			"refs/remotes",
			"refs/tags",
		)
		if err != nil {
			return nil, nil, err
		}
		t.made, t.config, t.refs = time.Now(), r.privateConfig(settings), nil
		if list != "" {
			t.refs = []byte("# pack-refs with: sorted \n" + list + "\n")
		}
	}
	return t.config, t.refs, nil
}

// carriedSettings decide how files turn into objects, and where a partial clone finds the rest.
var carriedSettings = regexp.MustCompile(`^(` +
	`core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile|attributesfile)|` +
	`filter\..*|lfs\.(url|extension\..*)|extensions\.partialclone|remote\..*\.(promisor|partialclonefilter))$`)

func (r *Repo) privateConfig(users map[string]string) []byte {
	config := map[string]string{
		"core.repositoryformatversion": "0", "core.logallrefupdates": "true",
		"user.name": r.name, "user.email": r.email,
		"commit.gpgsign": "false", "tag.gpgsign": "false", "gc.auto": "0", "maintenance.auto": "false",
	}
	if r.format != "sha1" {
		config["core.repositoryformatversion"], config["extensions.objectformat"] = "1", r.format
	}
	for key, value := range users {
		remote, isURL := strings.CutSuffix(key, ".url")
		promisor := users[remote+".promisor"] != "" || remote == "remote."+users["extensions.partialclone"]
		if carriedSettings.MatchString(key) || (isURL && promisor) {
			config[key] = value
		}
	}
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(config)) {
		first, last := strings.Index(key, "."), strings.LastIndex(key, ".")
		section := key[:first]
		if first < last {
			section += ` "` + escape(key[first+1:last]) + `"`
		}
		text = fmt.Appendf(text, "[%s]\n\t%s = \"%s\"\n", section, key[last+1:], escape(config[key]))
	}
	return text
}
