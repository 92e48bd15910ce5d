package agentinstall

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/muster/muster/runtime/proc"
)

// RegistryVariable names the variable that holds the URL of another registry, such as a company's mirror.
const RegistryVariable = "MUSTER_ACP_REGISTRY"

const (
	publicRegistry  = "https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json"
	registryTimeout = 15 * time.Second
	maxRegistrySize = 16 << 20
	maxRedirects    = 10
)

// Registry is a list of agents, in the format of the public ACP registry.
type Registry struct {
	Agents []Entry `json:"agents"`
	// Fetched is when the list was downloaded.
	Fetched time.Time `json:"-"`
	// Unreachable says why a cached list is used in place of a new one. It is nil for a new list.
	Unreachable error `json:"-"`
}

// Entry is an agent in a registry. Its text comes from outside muster, and is not trusted.
type Entry struct {
	ID           string `json:"id"`
	Version      string `json:"version"`
	Description  string `json:"description"`
	Distribution struct {
		Binary map[string]binaryDistribution `json:"binary"` // The key is a platform, such as linux-x86_64.
		NPX    *packageDistribution          `json:"npx"`
		UVX    *packageDistribution          `json:"uvx"`
	} `json:"distribution"`
}

type packageDistribution struct {
	Package string            `json:"package"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

type binaryDistribution struct {
	Archive string            `json:"archive"`
	SHA256  string            `json:"sha256"`
	Command string            `json:"cmd"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
}

func registryURL(env []string) string {
	return cmp.Or(proc.Getenv(env, RegistryVariable), publicRegistry)
}

// cacheFile returns the path of the cached list. It is in muster's own folder rather than in the user's cache, because
// the list says what to install.
func cacheFile(env []string) string {
	urlDigest := sha256.Sum256([]byte(registryURL(env)))
	return filepath.Join(Dir(env), fmt.Sprintf(".registry-%.6x.json", urlDigest))
}

// FetchRegistry downloads the registry and caches it. If either step fails, it returns the list that was cached
// earlier, with the error in Unreachable. It returns the error itself only if there is no such list.
func FetchRegistry(ctx context.Context, env []string) (Registry, error) {
	registry, err := downloadRegistry(ctx, env)
	if err == nil {
		return registry, nil
	}
	err = fmt.Errorf("read the ACP registry at %s: %w", registryURL(env), err)
	cached, ok := CachedRegistry(env)
	if !ok {
		return Registry{}, err
	}
	cached.Unreachable = err
	return cached, nil
}

// CachedRegistry returns the list that was downloaded last.
func CachedRegistry(env []string) (Registry, bool) {
	info, err := os.Stat(cacheFile(env))
	if err != nil || Dir(env) == "" {
		return Registry{}, false
	}
	content, _ := os.ReadFile(cacheFile(env)) // If this fails, so does parsing.
	registry, err := parseRegistry(content)
	registry.Fetched = info.ModTime()
	return registry, err == nil
}

func downloadRegistry(ctx context.Context, env []string) (Registry, error) {
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	body, err := download(ctx, registryURL(env))
	if err != nil {
		return Registry{}, err
	}
	defer body.Close()
	content, err := io.ReadAll(io.LimitReader(body, maxRegistrySize))
	if err != nil {
		return Registry{}, err
	}
	registry, err := parseRegistry(content)
	registry.Fetched = time.Now()
	if err != nil || Dir(env) == "" {
		return registry, err
	}
	return registry, replaceFile(cacheFile(env), content)
}

// parseRegistry leaves out an entry that it cannot read, so that a new kind of entry does not hide the others.
func parseRegistry(content []byte) (Registry, error) {
	var list struct {
		Agents []json.RawMessage `json:"agents"`
	}
	if err := json.Unmarshal(content, &list); err != nil || list.Agents == nil {
		return Registry{}, errors.New("it is not a list of agents in the registry's format")
	}
	var registry Registry
	for _, raw := range list.Agents {
		var entry Entry
		if json.Unmarshal(raw, &entry) == nil && validName.MatchString(entry.ID) {
			registry.Agents = append(registry.Agents, entry)
		}
	}
	slices.SortFunc(registry.Agents, func(a, b Entry) int { return cmp.Compare(a.ID, b.ID) })
	return registry, nil
}

// download opens a URL. What is downloaded will be run, so the URL and every redirect must be secure.
func download(ctx context.Context, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if err := checkSecure(request.URL); err != nil {
		return nil, err
	}
	client := http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) >= maxRedirects {
			return errors.New("it redirects too often")
		}
		return checkSecure(next.URL)
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	return response.Body, nil
}

// checkSecure accepts an https URL. It accepts an http URL only if its host is the loopback.
func checkSecure(address *url.URL) error {
	isLoopback := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	if address.Scheme == "https" || (address.Scheme == "http" && isLoopback) {
		return nil
	}
	return fmt.Errorf("%s is not an https URL", address.Redacted())
}

// replaceFile writes a file in one step, so that a reader never sees a part of it.
func replaceFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
