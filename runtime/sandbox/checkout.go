package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/runtime/lazy"
	"github.com/muster/muster/runtime/proc"
)

// This file has what the sandbox reads from the user's checkout, and the rules that follow from it: a process gets
// the checkout's ignored tools, and its variables lead to the workspace instead of the checkout.

// A checkoutSurvey is what the sandbox needs to know of the user's checkout. It is never read from a workspace, because
// an agent could make a manifest there point to any folder.
type checkoutSurvey struct {
	root     string
	tracked  []string // tracked is sorted, and its paths are relative to the root.
	siblings []string // siblings are the paths outside the checkout that the manifests point to.
}

// surveys caches each checkout's survey for a short time. A manifest can change without git noticing, so a survey
// must be repeated even if the index is the same.
var surveys surveyCache[checkoutSurvey]

// checkout returns a recent survey of the user's checkout. The survey is empty if there is no checkout.
func (b *builder) checkout() checkoutSurvey {
	if b.workspace.Checkout == "" {
		return checkoutSurvey{}
	}
	return surveys.get(b.workspace.Checkout, func(root string, _ checkoutSurvey) checkoutSurvey {
		tracked := trackedFiles(root)
		return checkoutSurvey{root: root, tracked: tracked, siblings: findSiblings(root, tracked)}
	})
}

// listings caches the tracked files of each checkout until its index changes. A survey that is repeated therefore
// seldom has to run git.
var listings = struct {
	sync.Mutex
	byRoot map[string]trackedListing
}{byRoot: map[string]trackedListing{}}

// A trackedListing is valid for as long as the checkout's git index is unchanged.
type trackedListing struct {
	index fs.FileInfo
	files []string
}

// trackedFiles returns the sorted paths that git tracks in a checkout. The caller must not change them.
func trackedFiles(root string) []string {
	index, err := os.Stat(filepath.Join(root, ".git", "index"))
	if err != nil { // Without the index, nothing would show that a cached listing is out of date.
		return listTrackedFiles(root)
	}
	listings.Lock()
	defer listings.Unlock()
	listing, isCached := listings.byRoot[root]
	if !isCached || !isUnchanged(listing.index, index) {
		listing = trackedListing{index: index, files: listTrackedFiles(root)}
		listings.byRoot[root] = listing
	}
	return listing.files
}

func isUnchanged(before, now fs.FileInfo) bool {
	return os.SameFile(before, now) && before.ModTime().Equal(now.ModTime()) && before.Size() == now.Size()
}

// listTrackedFiles asks git. It does not go through package workspace, because `muster sandbox` and `muster try` build
// a policy from a folder's path alone.
func listTrackedFiles(root string) []string {
	git := exec.Command("git", "-c", "core.fsmonitor=false", "ls-files", "-z")
	git.Dir = root
	git.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	list, _ := git.Output() // A folder that is no repository tracks nothing.
	files := strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
	slices.Sort(files)
	return files
}

// tracks reports whether git tracks a file of the checkout, or anything in a folder of it.
func (s checkoutSurvey) tracks(path string) bool {
	name := strings.TrimPrefix(path, s.root+"/")
	_, isFile := slices.BinarySearch(s.tracked, name)
	next, _ := slices.BinarySearch(s.tracked, name+"/")
	holdsTrackedFile := next < len(s.tracked) && strings.HasPrefix(s.tracked[next], name+"/")
	return path == s.root || isFile || holdsTrackedFile
}

// addCheckoutTools gives the process the tools that the user keeps in ignored folders of the checkout:
// the active virtual environment, and folders on the PATH. A workspace that installs its own does not get them.
// Without mounts, it also redirects Python's editable installs and linked programs to the workspace.
func (b *builder) addCheckoutTools() {
	folders := append(filepath.SplitList(b.user["PATH"]), b.user.expand("$VIRTUAL_ENV/bin"))
	for _, dir := range folders {
		if !filepath.IsAbs(dir) || !proc.Contains(b.workspace.Checkout, proc.ResolveSymlinks(dir)) {
			continue
		}
		tool := proc.ResolveSymlinks(dir)
		parent := filepath.Dir(tool)
		if filepath.Base(parent) == "node_modules" || isVirtualEnv(parent) {
			tool = parent // The programs need the packages beside them.
		}
		isAdded := b.inCheckoutToolFolder(tool)
		if isAdded || !isFolder(tool) {
			continue
		}
		workspaceHasOwn := b.checkout().tracks(tool) || b.installsOwn(tool)
		if workspaceHasOwn {
			continue
		}
		b.toolFolders = append(b.toolFolders, tool)
		b.add(tool, Toolchain)
		b.addLinkedPrograms(dir)
	}
	if !b.Support.hasMounts() {
		b.redirectPython()
		b.redirectLinkedPrograms()
	}
}

// redirectLinkedPrograms handles the links on the PATH that lead to a tracked file of the checkout, such as those that
// `npm link` makes. It puts a link to the workspace's file earlier on the PATH. That is needed only where the workspace
// cannot be mounted at the checkout's path.
func (b *builder) redirectLinkedPrograms() {
	checkout := b.workspace.Checkout
	for _, dir := range filepath.SplitList(b.user["PATH"]) {
		if checkout == "" || proc.Contains(checkout, proc.ResolveSymlinks(dir)) {
			continue
		}
		newLinksDir := b.sandbox.statePath(buildFolder, "links-"+fileNameFor(dir))
		hasNewLinks := false
		for _, link := range linksIn(dir) {
			program := proc.ResolveSymlinks(link)
			if !proc.Contains(checkout, program) || !b.checkout().tracks(program) {
				continue
			}
			hasNewLinks = true
			b.recordError(makeFolders(newLinksDir))
			inWorkspace := rebase(program, checkout, b.Dir)
			err := os.Symlink(inWorkspace, filepath.Join(newLinksDir, filepath.Base(link)))
			if !errors.Is(err, fs.ErrExist) { // The link may have been made for an earlier process.
				b.recordError(err)
			}
		}
		if hasNewLinks {
			b.add(newLinksDir, Read)
			b.env["PATH"] = insertBefore(b.env["PATH"], dir, newLinksDir)
		}
	}
}

// inCheckoutToolFolder reports whether a path is in one of the folders that addCheckoutTools has given the process.
func (b *builder) inCheckoutToolFolder(path string) bool {
	return slices.ContainsFunc(b.toolFolders, func(tool string) bool { return proc.Contains(tool, path) })
}

// These match an install or setup command that is likely to create a virtual environment, or node_modules.
var (
	makesVirtualEnv  = lazy.Regexp(`\b(venv|virtualenv|uv sync|pdm|pipenv)\b`)
	makesNodeModules = lazy.Regexp(`\b(npm|pnpm|yarn|bun|make|just)\b`)
)

// installsOwn reports whether the workspace has, or will get, its own version of a folder of the checkout.
func (b *builder) installsOwn(tool string) bool {
	name := strings.TrimPrefix(tool, b.workspace.Checkout+"/")
	for _, layer := range append([]string{b.workspace.Dir}, b.installed.Layers...) {
		if hasEntries(filepath.Join(layer, name)) {
			return true
		}
	}
	commands := b.request.Install + "\n" + b.request.Setup
	switch {
	case isVirtualEnv(tool):
		// A command that only runs a program of the environment does not make one.
		return makesVirtualEnv().MatchString(strings.ReplaceAll(commands, name+"/bin/", ""))
	case filepath.Base(tool) == "node_modules":
		return makesNodeModules().MatchString(commands) || strings.Contains(commands, "node_modules")
	default:
		return false
	}
}

// redirectFromCheckout makes the variables that point into the user's checkout point into the workspace. A path in a
// folder that addCheckoutTools has given the process still leads to that folder.
func (b *builder) redirectFromCheckout() {
	checkout := b.workspace.Checkout
	if checkout == "" {
		return
	}
	redirect := func(path string) string {
		resolved := proc.ResolveSymlinks(path)
		if !filepath.IsAbs(path) || !proc.Contains(checkout, resolved) {
			return path
		}
		if b.inCheckoutToolFolder(resolved) {
			return resolved
		}
		return rebase(resolved, checkout, b.Dir)
	}
	var embeddedPath *regexp.Regexp // It finds the checkout's path in a value such as "-I/path/include".
	for name, value := range b.env {
		items := strings.Split(value, ":")
		for i, item := range items {
			switch {
			case filepath.IsAbs(item) && proc.Contains(checkout, proc.ResolveSymlinks(item)):
				items[i] = redirect(item)
			case filepath.IsAbs(item) && proc.Contains(checkout, item) && isFolder(item):
				// The path leads out of the checkout, through a link that the workspace may lack.
				items[i] = proc.ResolveSymlinks(item)
			case strings.Contains(item, checkout):
				if embeddedPath == nil {
					embeddedPath = regexp.MustCompile(regexp.QuoteMeta(checkout) + `[^\s,;'"]*`)
				}
				items[i] = embeddedPath.ReplaceAllStringFunc(item, redirect)
			}
		}
		b.env[name] = strings.Join(items, ":")
	}
}

// separateBuildFolders keeps the workspace's build output out of the folders that the user's builds share.
func (b *builder) separateBuildFolders() {
	// A variable names a shared folder if it is an absolute path outside the checkout.
	isShared := func(name string) bool {
		return filepath.IsAbs(b.user[name]) && !proc.Contains(b.workspace.Checkout, proc.ResolveSymlinks(b.user[name]))
	}
	useOwnFolder := func(name string) {
		folder := b.sandbox.statePath(buildFolder, name)
		b.env[name] = folder
		b.addOwnFolder(folder, folder) // The process sees the folder at its real path.
	}
	for _, name := range []string{"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"} {
		if isShared(name) {
			useOwnFolder(name)
		}
	}
	// Cargo's settings file can name a shared folder too. The variable takes precedence over it.
	cargoSettings := readText(b.user.expand("$CARGO_HOME/config.toml")) + readText(b.user.expand("$CARGO_HOME/config"))
	variableOfSetting := map[string]string{"target-dir": "CARGO_TARGET_DIR", "build-dir": "CARGO_BUILD_BUILD_DIR"}
	for setting, name := range variableOfSetting {
		if strings.Contains(cargoSettings, setting) && b.env[name] == "" {
			useOwnFolder(name)
		}
	}
	// Without these variables, the tools use the workspace itself.
	for _, name := range []string{"PYTHONPYCACHEPREFIX", "UV_PROJECT_ENVIRONMENT", "GOWORK"} {
		if isShared(name) {
			delete(b.env, name)
		}
	}
	// Without an overlay, `go install` would replace the user's own programs, or fail.
	goBinIsShared := b.user["GOBIN"] == "" || isShared("GOBIN") // Its default is in the user's GOPATH.
	if !b.Support.Overlay && goBinIsShared && b.hasProgram("go") {
		useOwnFolder("GOBIN")
		b.env["PATH"] = insertBefore(b.env["PATH"], b.user.expand("$GOBIN"), b.env["GOBIN"])
	}
}

// insertBefore puts folder into a search path, in front of existing. It changes nothing if existing is not on the path.
func insertBefore(searchPath, existing, folder string) string {
	folders := filepath.SplitList(searchPath)
	i := slices.Index(folders, existing)
	if i < 0 {
		return searchPath
	}
	return strings.Join(slices.Insert(folders, i, folder), ":")
}
