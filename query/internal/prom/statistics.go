package prom

import (
	"math"
	"slices"
)

// least and greatest pass over NaN, as Prometheus does and the built-ins do not.
func least(a, b float64) float64 {
	if b < a || math.IsNaN(a) {
		return b
	}
	return a
}

func greatest(a, b float64) float64 { return -least(-a, -b) }

func reduce(values []float64, combine func(a, b float64) float64) float64 {
	all := values[0]
	for _, v := range values[1:] {
		all = combine(all, v)
	}
	return all
}

func total(values []float64) float64 {
	return reduce(values, func(a, b float64) float64 { return a + b })
}

func mean(values []float64) float64 { return total(values) / float64(len(values)) }

func variance(values []float64) (squares float64) {
	m := mean(values)
	for _, v := range values {
		squares += (v - m) * (v - m)
	}
	return squares / float64(len(values))
}

// outOfRange gives the answer for a q that is no quantile.
func outOfRange(q float64) (answer float64, is bool) {
	return q * math.Inf(1), !(q >= 0 && q <= 1)
}

// quantile interpolates between neighbours, and sorts values.
func quantile(q float64, values []float64) float64 {
	if answer, is := outOfRange(q); is {
		return answer
	}
	slices.Sort(values)
	whole, part := math.Modf(q * float64(len(values)-1))
	if part == 0 {
		return values[int(whole)]
	}
	return values[int(whole)]*(1-part) + values[int(whole)+1]*part
}
