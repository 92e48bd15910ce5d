package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/runtime/proc"
)

// addToolchains adds the user's toolchains, their caches, and what is on the PATH.
func (b *builder) addToolchains() {
	for _, folder := range toolchainFolders {
		b.addToolchain(b.user.expand(folder))
	}
	for _, program := range slices.Sorted(maps.Keys(cacheFolders)) {
		isInstalled := sync.OnceValue(func() bool { return b.hasProgram(program) }) // Searching the PATH is slow.
		for _, folder := range cacheFolders[program] {
			path := b.user.expand(folder)
			if isFolder(path) || isInstalled() {
				b.addDiscovered(path, Cache)
			}
		}
	}
	b.addProgramFolder(b.user.expand("$VIRTUAL_ENV/bin"))
	for _, dir := range filepath.SplitList(b.user["PATH"]) {
		b.addProgramFolder(dir)
		b.addLinkedPrograms(dir)
	}
	for _, name := range searchPathVariables {
		for _, path := range filepath.SplitList(b.user[name]) {
			b.addReadable(path)
		}
	}
}

func (b *builder) hasProgram(name string) bool {
	_, err := proc.LookPath(name, b.request.Env)
	return err == nil
}

func (b *builder) addToolchain(path string) {
	if !b.isVisible(path) {
		b.addDiscovered(path, Toolchain)
	}
}

// addReadable shows a path that is not visible yet, and hides the secrets in it.
func (b *builder) addReadable(path string) {
	if b.isVisible(path) {
		return
	}
	b.addDiscovered(path, Read)
	if b.isVisible(path) { // addDiscovered may have refused the path.
		b.hideProjectSecrets(path)
	}
}

// addProgramFolder adds a folder of programs, with the libraries that they need.
func (b *builder) addProgramFolder(dir string) {
	if !filepath.IsAbs(dir) || !isFolder(dir) {
		return
	}
	dir = filepath.Clean(dir)
	resolved := proc.ResolveSymlinks(dir)
	if b.isVisible(dir) && b.isVisible(resolved) {
		return
	}
	// The prefix is the parent folder, as /opt/tool is for /opt/tool/bin. It usually holds the programs' libraries.
	prefix := filepath.Dir(resolved)
	inPrefix := func(name string) string { return filepath.Join(prefix, name) }
	// The prefix is not always shown whole. A folder such as ~/.cargo holds credentials, and a project holds sources.
	isDotFolderInHome := filepath.Dir(prefix) == b.home && strings.HasPrefix(filepath.Base(prefix), ".")
	isProject := exists(inPrefix(".git"))
	switch {
	case isVirtualEnv(prefix) || exists(inPrefix("conda-meta")):
		b.addToolchain(prefix)
	case filepath.Base(prefix) == "node_modules":
		b.addReadable(prefix)
	case filepath.Base(resolved) != "bin" || isProject:
		// Only the folder itself is added.
	case isDotFolderInHome || prefix == b.home:
		b.addReadable(inPrefix("lib"))
		b.addReadable(inPrefix("libexec"))
	case isFolder(inPrefix("lib")) || isFolder(inPrefix("libexec")) || isFolder(inPrefix("pkg/tool")):
		b.addReadable(prefix)
	}
	b.addReadable(dir)
}

// addLinkedPrograms adds the programs that the symbolic links in a folder lead to.
func (b *builder) addLinkedPrograms(dir string) {
	for _, link := range linksIn(dir) {
		b.addProgram(link)
	}
}

// linksIn returns the symbolic links in a folder on the PATH that may lead to another folder. It returns none for the
// system's own folders.
func linksIn(dir string) (links []string) {
	if !filepath.IsAbs(dir) || slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, dir) {
		return nil
	}
	entries, _ := os.ReadDir(dir) // A folder on the PATH need not exist.
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			continue
		}
		link := filepath.Join(dir, entry.Name())
		target, _ := os.Readlink(link)
		if strings.Contains(target, "/") { // A bare name is a file in the same folder.
			links = append(links, link)
		}
	}
	return links
}

// addProgram adds a program, with the package that it is part of.
func (b *builder) addProgram(path string) {
	program := proc.ResolveSymlinks(path)
	info, err := os.Stat(program)
	if err != nil || !info.Mode().IsRegular() || b.isVisible(program) {
		return
	}
	project, _, isNodePackage := strings.Cut(program, "/node_modules/")
	switch {
	case isNodePackage:
		b.addReadable(filepath.Join(project, "node_modules"))
	case filepath.Base(filepath.Dir(program)) == "bin":
		b.addProgramFolder(filepath.Dir(program))
	}
	b.addDiscovered(path, Read)
}

// addProviderProgram is like addProgram, but for a program that the user or muster chose. Such a program may lie in
// muster's state or in the checkout.
func (b *builder) addProviderProgram(path string) {
	b.addProgram(path)
	program := proc.ResolveSymlinks(path)
	if b.isVisible(program) && b.isVisible(path) {
		return
	}
	// A tracked file needs no rule if the workspace is mounted at the checkout's path, because the workspace has it.
	isInWorkspace := b.Support.hasMounts() && proc.Contains(b.workspace.Checkout, program) && b.checkout().tracks(program)
	if !isInWorkspace {
		b.add(path, Read)
	}
}
