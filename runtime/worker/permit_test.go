package worker

import "testing"

// The sandbox leaves the ports 80 and 443 out of a host's name, except for an IPv6 address.
func TestHostOfURLNamesAHostAsTheSandboxDoes(t *testing.T) {
	for address, want := range map[string]string{
		"http://example.com/":        "example.com",
		"https://example.com/":       "example.com",
		"http://[2001:db8::1]/":      "[2001:db8::1]:80",
		"https://[2001:db8::1]/":     "[2001:db8::1]:443",
		"http://[2001:db8::1]:8080/": "[2001:db8::1]:8080",
	} {
		if got := hostOfURL(address); got != want {
			t.Errorf("the host of %s is %s, want %s", address, got, want)
		}
	}
}
