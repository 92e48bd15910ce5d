package workspace

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxTemplateAge is how long the template of a workspace's .git folder is cached. The template holds the user's refs
// and settings, and listing many refs is too slow to do for every workspace.
const maxTemplateAge = time.Minute

// templateCache holds the files with which a workspace's git directory starts, by name.
type templateCache struct {
	mu    sync.Mutex
	made  time.Time
	files map[string][]byte
}

func (t *templateCache) expire() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.made = time.Time{}
}

// get returns the files, and reads them again if they are older than maxTemplateAge. The caller may change the map.
func (t *templateCache) get(ctx context.Context, r *Repo) (map[string][]byte, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.made) > maxTemplateAge {
		files, err := readTemplate(ctx, r)
		if err != nil {
			return nil, err
		}
		t.made, t.files = time.Now(), files
	}
	return maps.Clone(t.files), nil
}

// readTemplate reads from the user's repository the files with which a workspace's git directory starts. It also
// reloads the repository's configuration.
func readTemplate(ctx context.Context, r *Repo) (map[string][]byte, error) {
	if err := r.reloadConfig(ctx); err != nil {
		return nil, err
	}
	refs, err := r.git.text(ctx, "for-each-ref", "--format=%(objectname) %(refname) %(symref)",
		"refs/heads", "refs/remotes", "refs/tags")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{"config": workspaceConfig(r).encode()}
	packed := []byte("# pack-refs with: sorted \n")
	for line := range strings.Lines(refs) {
		// The fields are the object's id, the ref's name and, for a symbolic ref, its target. Git cannot pack a
		// symbolic ref, so that gets a file of its own.
		fields := strings.Split(strings.TrimRight(line, " \n"), " ")
		id, ref := fields[0], fields[1]
		if isSymbolic := len(fields) == 3; isSymbolic {
			files[ref] = []byte("ref: " + fields[2] + "\n")
		} else {
			packed = append(packed, id+" "+ref+"\n"...)
		}
	}
	files["packed-refs"] = packed
	readInto(files, r.commonDir, "shallow", "info/exclude", "info/attributes")
	// Without its keys, git-crypt fails every git command that reads an encrypted file.
	readInto(files, r.git.gitDir, "info/sparse-checkout", "git-crypt/keys")
	return files, nil
}

// readInto adds files of a folder to a map. A name that is a folder stands for the files in it.
func readInto(files map[string][]byte, dir string, names ...string) {
	for _, name := range names {
		if content, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			files[name] = content
			continue
		}
		entries, _ := os.ReadDir(filepath.Join(dir, name)) // Most repositories lack most of these.
		for _, entry := range entries {
			readInto(files, dir, name+"/"+entry.Name())
		}
	}
}

// conversionSettings decide how git turns objects into files, and files into objects.
var conversionSettings = regexp.MustCompile(`^(core\.(autocrlf|eol|filemode|symlinks|attributesfile)|filter\..*)$`)

// otherCarriedSettings are the rest of the user's settings that a workspace gets.
var otherCarriedSettings = regexp.MustCompile(`^(` +
	`core\.(ignorecase|precomposeunicode|excludesfile|sparsecheckout|sparsecheckoutcone)|` +
	`diff\..*\.(textconv|binary|xfuncname)|lfs\.(url|extension\..*)|extensions\.partialclone|` +
	`remote\..*\.(url|fetch|promisor|partialclonefilter))$`)

// noPushURL is where a workspace's remotes push to, so that no agent publishes anything by accident.
const noPushURL = "pushing-from-a-muster-workspace-is-off"

// workspaceConfig returns the git configuration of a workspace.
func workspaceConfig(r *Repo) gitConfig {
	config := gitConfig{
		"core.repositoryformatversion": "0",
		"core.logallrefupdates":        "true",
		"core.trustctime":              "false", // A readWatch moves the change times of files that have not changed.
		"user.name":                    r.author().name,
		"user.email":                   r.author().email,
		"commit.gpgsign":               "false",
		"tag.gpgsign":                  "false",
		"gc.auto":                      "0",
		"maintenance.auto":             "false",
	}
	if r.format != "sha1" {
		config["core.repositoryformatversion"] = "1"
		config["extensions.objectformat"] = r.format
	}
	for key, value := range r.settings() {
		if !conversionSettings.MatchString(key) && !otherCarriedSettings.MatchString(key) {
			continue
		}
		config[key] = value
		if section, isURL := strings.CutSuffix(key, ".url"); isURL {
			config[key] = withoutCredentials(value)
			config[section+".pushurl"] = noPushURL
		}
	}
	return config
}

// userInURL matches the part of a URL that holds a user and a password, with the "://" before it and the "@" after it.
var userInURL = regexp.MustCompile(`://[^/]*@`)

// withoutCredentials removes the password and the query from a remote's address. It also removes the user's name,
// which is often a token, unless the address is for SSH.
func withoutCredentials(address string) string {
	if !strings.Contains(address, "://") {
		return address // It is a path, or has the form git@host:path.
	}
	address, _, _ = strings.Cut(address, "?")
	user := ""
	parsed, err := url.Parse(address)
	if err == nil && strings.Contains(parsed.Scheme, "ssh") && parsed.User != nil {
		user = parsed.User.Username() + "@"
	}
	return userInURL.ReplaceAllLiteralString(address, "://"+user)
}

// encode returns the configuration as the text of a file.
func (c gitConfig) encode() []byte {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(c)) {
		// A key is section.name or section.subsection.name, and only the subsection can hold dots.
		firstDot, lastDot := strings.Index(key, "."), strings.LastIndex(key, ".")
		section := key[:firstDot]
		if firstDot < lastDot {
			section += ` "` + escape(key[firstDot+1:lastDot]) + `"`
		}
		text = fmt.Appendf(text, "[%s]\n\t%s = \"%s\"\n", section, key[lastDot+1:], escape(c[key]))
	}
	return text
}
