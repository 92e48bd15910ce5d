package policy

import (
	"strings"

	"github.com/muster/muster/runtime/lazy"
)

// tokenShapes pairs each issuer's prefixes with the shape of what follows them.
var tokenShapes = []struct {
	kind, prefixes string
	shape          lazy.Pattern
}{
	{"AWS access key", "AKIA ASIA", lazy.Regexp(`^[A-Z2-7]{16}\b`)},
	{"GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", lazy.Regexp(`^\w{36,}`)},
	{"GitLab token", "glpat- glrt- gldt-", lazy.Regexp(`^[\w-]{20,}`)},
	{"Slack token", "xoxb- xoxp- xoxa- xoxs- xapp-", lazy.Regexp(`^\d+-[\w-]{20,}`)},
	{"Stripe key", "sk_live_ rk_live_ whsec_", lazy.Regexp(`^[A-Za-z0-9]{24,}`)},
	{"Anthropic key", "sk-ant-", lazy.Regexp(`^[\w-]{40,}`)},
	{"API key", "sk-", lazy.Regexp(`^(?:(?:proj|svcacct|admin|or-v1)-[\w-]{40,}|[A-Za-z0-9]{32,})`)},
	{"Google key", "AIza GOCSPX-", lazy.Regexp(`^[\w-]{28,35}(?:\b|$)`)},
	{"npm token", "npm_", lazy.Regexp(`^[A-Za-z0-9]{36}\b`)},
	{"PyPI token", "pypi-AgE", lazy.Regexp(`^[\w-]{50,}`)},
	{"Hugging Face token", "hf_", lazy.Regexp(`^[A-Za-z0-9]{34}\b`)},
	{"SendGrid key", "SG.", lazy.Regexp(`^[\w-]{22}\.[\w-]{43}`)},
	{"DigitalOcean token", "dop_v1_ doo_v1_", lazy.Regexp(`^[a-f0-9]{64}`)},
	{"Shopify token", "shpat_ shpss_", lazy.Regexp(`^[a-f0-9]{32}`)},
	{"Docker token", "dckr_pat_", lazy.Regexp(`^[\w-]{27,}`)},
	{"Vault token", "hvs.", lazy.Regexp(`^[\w-]{24,}`)},
	{"age key", "AGE-SECRET-KEY-1", lazy.Regexp(`^[A-Z0-9]{58}`)},
}

// alphanumeric reports whether c is an ASCII letter or digit. Setting the bit 0x20 turns a capital into a small letter.
func alphanumeric(c byte) bool { return (c|0x20 >= 'a' && c|0x20 <= 'z') || (c >= '0' && c <= '9') }

func tokenByte(c byte) bool {
	return alphanumeric(c) || c == '_' || c == '-' || c == '.' || c == '/' || c == '+'
}

// findTokens finds tokens and keys. It looks only at long unbroken runs of characters, of which most text has few.
func findTokens(text string) (found []secret) {
	for i := 0; i < len(text); i++ {
		// The letter of an escape such as \n is not part of the token that follows it.
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(`nrt\`, text[i+1]) >= 0 {
			i++
			continue
		}
		start := i
		for i < len(text) && tokenByte(text[i]) {
			i++
		}
		if i-start >= shortestToken {
			found = append(found, tokensInRun(text, start, i)...)
		}
		if i > start {
			i--
		}
	}
	return found
}

// tokensInRun finds the issuers' tokens in text[start:end]. If there are none, it takes the whole run for a credential
// if it looks random and follows a name such as "password".
func tokensInRun(text string, start, end int) (found []secret) {
	for i := start; i <= end-shortestToken; i++ {
		if i > start && alphanumeric(text[i-1]) {
			continue
		}
		if kind, n := issuedToken(text[i:min(end, i+longestToken)]); n > 0 {
			found = append(found, secret{start: i, end: i + n, kind: kind})
			i += n
		}
	}
	run := strings.TrimRight(text[start:end], ".")
	if found == nil && len(run) <= longestGuess && looksRandom(run) && !isPlaceholder(run) &&
		credentialName().MatchString(text[max(0, start-64):start]) {
		found = append(found, secret{start: start, end: start + len(run), kind: "credential", guessed: true})
	}
	return found
}

const (
	longestToken = 300
	longestGuess = 4096 // A signed web token can be this long.
)

// issuedToken returns the kind and length of the token with which a run starts. The length is 0 if there is none.
func issuedToken(run string) (kind string, length int) {
	// These must be the first letters of all the prefixes in tokenShapes.
	if strings.IndexByte("AGSdghnprswx", run[0]) < 0 {
		return "", 0
	}
	for _, t := range tokenShapes {
		for prefix := range strings.SplitSeq(t.prefixes, " ") {
			if !strings.HasPrefix(run, prefix) {
				continue
			}
			if body := t.shape().FindString(run[len(prefix):]); body != "" && isVaried(body) && !isPlaceholder(body) {
				return t.kind, len(prefix) + len(body)
			}
		}
	}
	return "", 0
}

// credentialName matches the end of a text that introduces a credential, such as `api_key = "` or `Bearer `.
var credentialName = lazy.Regexp(
	`(?i)(?:(?:secret|passw(?:or)?d|(?:api|auth|access|refresh|bot|[_-])token|\btoken|` +
		`(?:api|access|secret|private|account)[_-]?key)` +
		`\\?["']?\s*(?::=|=>|[:=])\s*\\?["'` + "`" + `]?|\b(?:bearer|authorization: basic) )$`,
)

// isPlaceholder reports whether a value says that it is made up.
func isPlaceholder(value string) bool {
	value = strings.ToLower(value)
	const marks = "example sample dummy fake placeholder redacted changeme your secret password xxxxx 00000 12345 abcdef"
	for mark := range strings.FieldsSeq(marks) {
		if strings.Contains(value, mark) {
			return true
		}
	}
	return false
}

// isVaried reports whether a value has enough different characters to be generated.
func isVaried(value string) bool {
	var seen [256]bool
	distinct := 0
	for i := range len(value) {
		if !seen[value[i]] {
			seen[value[i]] = true
			distinct++
		}
	}
	return distinct >= min(10, len(value)/2+1)
}

// looksRandom tells generated values from names and paths. In names and paths, digits, capitals and small letters come
// in long stretches.
func looksRandom(value string) bool {
	const digit, capital, small = 1, 2, 3 // These are the top three bits of such a character in ASCII.
	changes, numerals, last := 0, 0, byte(0)
	for i := range len(value) {
		class := value[i] >> 5
		if !alphanumeric(value[i]) {
			continue
		}
		if class == digit {
			numerals++
		}
		// A small letter after a capital is no change, because that is how words start.
		if last != 0 && class != last && (last != capital || class != small) {
			changes++
		}
		last = class
	}
	return numerals > 0 && changes*4 >= len(value) && isVaried(value)
}
