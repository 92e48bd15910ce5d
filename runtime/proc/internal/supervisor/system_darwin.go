package supervisor

// macOS lets no process adopt orphans.
const adoptsOrphans = false

// On macOS, sandbox-exec confines the child, and there are no namespaces to hold.

func prepare(Request) Report { return Report{} }

func restrictThread(Request) Report { return Report{} }

func holdNamespaces() {}
