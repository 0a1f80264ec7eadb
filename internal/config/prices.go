package config

// Billing says what moving bytes costs.
type Billing struct{}

func (k *checker) billing(*Billing) {}
