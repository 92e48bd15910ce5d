package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/runtime/proc"
)

// linkPrivateHome does with symbolic links and variables what mounts do in a namespace. The process gets its private
// home as HOME, and finds in it a link for each rule that lies in the user's home.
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
	rules := slices.SortedStableFunc(slices.Values(b.Rules), func(x, y Rule) int { return cmp.Compare(x.Path, y.Path) })
	for _, rule := range rules {
		name, found := b.nameInPrivateHome(rule.Path)
		isBesideState := proc.Contains(filepath.Dir(b.workspace.State), rule.Path) // It is one of the workspace's folders.
		if !found || name == "." || rule.Access == Hide || isBesideState {
			continue
		}
		target := cmp.Or(rule.Source, rule.Path)
		switch {
		case rule.Access == Cache:
			target = b.sandbox.changesFolder(rule)
		case proc.Contains(b.sandbox.statePath(privateFolder), target):
			b.recordError(root.MkdirAll(name, 0o700))
			continue
		}
		replaceLink(root, name, target)
	}
	b.env["HOME"] = home
	for _, variable := range slices.Concat(writtenFolderVariables, cacheVariables, settingsVariables) {
		name, found := b.nameInPrivateHome(cmp.Or(b.user.expand("$"+variable), b.env[variable]))
		if found && (b.user[variable] != "" || b.env[variable] != "") {
			b.env[variable] = filepath.Join(home, name)
		}
	}
	b.reuseGoDownloads()
}

// reuseGoDownloads makes the Go modules that the user has downloaded the first entry of GOPROXY. That saves downloads
// where the user's module cache cannot be mounted beneath the workspace's.
func (b *builder) reuseGoDownloads() {
	modules := b.user.expand("$GOMODCACHE/cache/download")
	fitsInGoProxy := !strings.ContainsAny(modules, ",| ")
	if isFolder(modules) && b.user["GOPROXY"] != "direct" && fitsInGoProxy {
		b.addFound(modules, Read)
		b.env["GOPROXY"] = "file://" + modules + "," + cmp.Or(
			b.env["GOPROXY"],
			withoutURLPasswords(b.user["GOPROXY"]),
			defaultGoProxy,
		)
	}
}

const defaultGoProxy = "https://proxy.golang.org,direct"

// settingsVariables name a settings file that the process finds in its private home.
var settingsVariables = []string{
	"GIT_CONFIG_GLOBAL", "NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE", "GOENV", "NETRC",
}

// nameInPrivateHome returns the place of one of the user's paths in the private home, relative to that home. A path
// outside the user's home has a place only if one of the tools' variables names it, or a folder above it.
func (b *builder) nameInPrivateHome(path string) (string, bool) {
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

// replaceLink makes a name in a folder a link to a target. It leaves a file or folder of the process's own alone,
// and a name that lies beyond another link.
func replaceLink(root *os.Root, name, target string) {
	current, err := root.Readlink(name)
	if err == nil && current == target {
		return
	}
	if err == nil {
		_ = root.Remove(name)
	}
	if root.MkdirAll(filepath.Dir(name), 0o700) == nil {
		_ = root.Symlink(target, name)
	}
}
