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

// variance is that of the values and so many zeros.
func variance(values []float64, zeros int) float64 {
	n := float64(len(values) + zeros)
	m := total(values) / n
	squares := float64(zeros) * m * m
	for _, v := range values {
		squares += (v - m) * (v - m)
	}
	return squares / n
}

// outOfRange gives the answer for a q that is no quantile.
func outOfRange(q float64) (answer float64, is bool) {
	return q * math.Inf(1), !(q >= 0 && q <= 1)
}

// quantile is that of the values and so many zeros. It interpolates between neighbours, and sorts values.
func quantile(q float64, values []float64, zeros int) float64 {
	if answer, is := outOfRange(q); is {
		return answer
	}
	slices.Sort(values)
	belowZero, _ := slices.BinarySearch(values, 0)
	ranked := func(i int) float64 {
		switch {
		case i < belowZero:
			return values[i]
		case i < belowZero+zeros:
			return 0
		}
		return values[i-zeros]
	}
	whole, part := math.Modf(q * float64(len(values)+zeros-1))
	if part == 0 {
		return ranked(int(whole))
	}
	return ranked(int(whole))*(1-part) + ranked(int(whole)+1)*part
}
