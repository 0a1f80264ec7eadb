package config

// Alerting holds quotas and rate limits, and says where their alerts go.
type Alerting struct{}

func (k *checker) alerting(*Alerting) {}
