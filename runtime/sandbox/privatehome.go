package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/proc"
)

// linkPrivateHome sets up the private home for a sandbox that has no mounts. It sets HOME to the private home, and
// makes symbolic links in there to the user's paths that the rules show and that nameInPrivateHome has a name for.
// It also changes the tools' variables to name those links.
func (b *builder) linkPrivateHome() {
	if b.home == "" {
		return
	}
	home := b.privateHome()
	root, err := os.OpenRoot(home) // The process can write there, so no link may be followed out of it.
	if err != nil {
		b.recordError(err)
		return
	}
	defer root.Close()
	rules := slices.Clone(b.Rules)
	// Sorting puts each folder before the paths in it.
	slices.SortStableFunc(rules, func(x, y Rule) int { return cmp.Compare(x.Path, y.Path) })
	for _, rule := range rules {
		name, found := b.nameInPrivateHome(rule.Path)
		isHomeItself := name == "."
		// A workspace's folders have the same parent as its State folder.
		isWorkspaceFolder := proc.Contains(filepath.Dir(b.workspace.State), rule.Path)
		if !found || isHomeItself || rule.Access == Hide || isWorkspaceFolder {
			continue
		}
		target := cmp.Or(rule.Source, rule.Path)
		switch {
		case rule.Access == Cache:
			target = b.sandbox.changesFolder(rule)
		case proc.Contains(b.sandbox.statePath(privateFolder), target):
			// A folder such as XDG_RUNTIME_DIR is a real folder and not a link, so that further links can be made in it.
			b.recordError(root.MkdirAll(name, 0o700))
			continue
		}
		replaceLink(root, name, target)
	}
	b.env["HOME"] = home
	for _, variable := range slices.Concat(writtenFolderVariables, cacheVariables, settingsVariables) {
		path := cmp.Or(b.user.expand("$"+variable), b.env[variable])
		name, found := b.nameInPrivateHome(path)
		isSet := b.user[variable] != "" || b.env[variable] != ""
		if found && isSet {
			b.env[variable] = filepath.Join(home, name)
		}
	}
	b.reuseGoDownloads()
}

// reuseGoDownloads makes the Go modules that the user has downloaded the first entry of GOPROXY. That saves downloads
// where the user's module cache cannot be mounted beneath the workspace's.
func (b *builder) reuseGoDownloads() {
	modules := b.user.expand("$GOMODCACHE/cache/download")
	fitsInGoProxy := !strings.ContainsAny(modules, ",| ") // GOPROXY is a list of URLs, separated by "," or "|".
	if isFolder(modules) && b.user["GOPROXY"] != "direct" && fitsInGoProxy {
		b.addDiscovered(modules, Read)
		otherProxies := cmp.Or(b.env["GOPROXY"], withoutURLPasswords(b.user["GOPROXY"]), defaultGoProxy)
		b.env["GOPROXY"] = "file://" + modules + "," + otherProxies
	}
}

const defaultGoProxy = "https://proxy.golang.org,direct"

// settingsVariables name a settings file that the process finds in its private home.
var settingsVariables = []string{
	"GIT_CONFIG_GLOBAL", "NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE", "GOENV", "NETRC",
}

// nameInPrivateHome returns where one of the user's paths appears in the private home, relative to that home. For
// example, ~/.npmrc appears as ".npmrc". A path outside the user's home appears below ".outside", but only if one of
// the tools' variables names that path or a folder above it.
func (b *builder) nameInPrivateHome(path string) (name string, found bool) {
	for _, home := range []string{filepath.Clean(b.user["HOME"]), b.home} {
		if proc.Contains(home, path) {
			return rebase(path, home, "."), true
		}
	}
	for _, variable := range slices.Concat(writtenFolderVariables, cacheVariables, settingsVariables) {
		folder := b.user.expand("$" + variable)
		if proc.Contains(folder, path) && folder != os.DevNull && b.mayShow(folder) {
			return filepath.Join(".outside", path), true
		}
	}
	return "", false
}

// replaceLink makes name a symbolic link to target, and replaces an older link. It does nothing if a process has put a
// file or a folder at that name, or if a folder above the name is a link that leads out of root.
func replaceLink(root *os.Root, name, target string) {
	current, err := root.Readlink(name)
	isLink := err == nil
	if isLink && current == target {
		return
	}
	if isLink {
		_ = root.Remove(name)
	}
	if root.MkdirAll(filepath.Dir(name), 0o700) == nil {
		_ = root.Symlink(target, name)
	}
}
