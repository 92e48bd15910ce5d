package config

// fallbacks resolves each provider's fallback, once all the providers are known.
func (r *resolver) fallbacks() error {
	for _, key := range sortedKeys(r.Providers) {
		fallback := r.Providers[name(key)].Fallback
		if err := r.checkProviderExists(fallback); err != nil {
			return err
		}
		if fallback.text == key {
			return fallback.Errorf("the provider %q cannot be its own fallback", key)
		}
		resolved := r.out.Settings.Providers[key]
		resolved.Fallback = fallback.text
		r.out.Settings.Providers[key] = resolved
	}
	return nil
}
