#!/bin/sh
# The Debian package runs this to load the AppArmor profile that permits muster's full sandbox.
# AppArmor before version 4 can neither read the profile nor needs it, so there it is disabled.
set -e

if [ ! -e /etc/apparmor.d/abi/4.0 ]; then
	mkdir -p /etc/apparmor.d/disable
	ln -sf ../muster /etc/apparmor.d/disable/muster
elif aa-enabled --quiet 2>/dev/null; then
	apparmor_parser --replace /etc/apparmor.d/muster || echo "muster: its AppArmor profile could not be loaded" >&2
fi
