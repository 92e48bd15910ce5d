package config

// resolveFallbacks resolves each provider's fallback, once all the providers are known.
func (r *resolver) resolveFallbacks() error {
	for _, key := range sortedKeys(r.Providers) {
		fallback := r.Providers[name(key)].Fallback
		if err := r.checkProviderExists(fallback); err != nil {
			return err
		}
		if fallback.text == key {
			return fallback.Errorf("the provider %q cannot be its own fallback", key)
		}
		resolved := r.config.Settings.Providers[key]
		resolved.Fallback = fallback.text
		r.config.Settings.Providers[key] = resolved
	}
	return nil
}
