package sandbox

import (
	"fmt"
	"os"
	"strings"

	"github.com/muster/muster/runtime/proc"
)

// Advice says why the sandbox is not the best that this system could have, and what the user can do about it.
// It is empty if there is nothing to do. off says that the settings turn the sandbox off.
func Advice(off bool) string {
	if off {
		return "Your settings say `sandbox: off`."
	}
	best := mechanisms()[0]
	_, bestErr := probes[best]()
	support, _ := Probe(off) // It fails only if a forced mechanism does not work. Starting a run reports that.
	switch {
	case support.Mechanism == best:
		return ""
	case bestErr == nil: // The best mechanism works, so another one has been forced.
		return mechanismVariable + " is set. Unset it and run `muster daemon stop` to get the best sandbox."
	case best == proc.Seatbelt:
		return fmt.Sprintf("macOS's sandbox failed muster's test: %v", bestErr)
	}
	self, _ := os.Executable() // If this fails, the user has to fill in the path in the AppArmor profile.
	restricted := strings.TrimSpace(readText("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")) == "1"
	return namespaceAdvice(bestErr, restricted, self)
}

// namespaceAdvice says why user namespaces do not work. binary is the path of muster's executable.
func namespaceAdvice(probeErr error, restrictedByAppArmor bool, binary string) string {
	if !restrictedByAppArmor {
		return fmt.Sprintf("The full sandbox needs user namespaces, which do not work here: %v.\n"+
			"In a container, its seccomp profile and its masks on /proc usually forbid them.", probeErr)
	}
	return fmt.Sprintf(`AppArmor keeps muster from using user namespaces, which the full sandbox needs. To allow them:

sudo tee /etc/apparmor.d/muster <<'END'
abi <abi/4.0>,
profile muster %q flags=(unconfined) {
  userns,
}
END
sudo apparmor_parser --replace /etc/apparmor.d/muster
muster daemon stop`, binary)
}
