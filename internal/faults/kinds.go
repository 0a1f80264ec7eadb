package faults

import (
	"context"
	"fmt"
	"slices"
)

// kind is a kind of fault.
type kind struct {
	name    string
	weight  int  // how often it comes in a round
	hinders bool // it can delay an acknowledgement
	claims  func(step) []string
	inject  func(*injector, context.Context, *fault) error
}

const (
	addReducer   = "add-reducer"
	drainReducer = "drain-reducer"
	ruleReload   = "rule-reload"
	lostReplies  = "lost-replies"
)

// kinds must lose nothing.
var kinds = []kind{
	// One kill at a time, since each lasts until its clients have moved to a live reducer.
	{"kill-reducer", 4, true, func(s step) []string { return append(ofVictim("process", "session")(s), "kill") }, (*injector).killReducer},
	{"kill-query", 2, false, ofCluster("query"), (*injector).killQuery},
	{"freeze-reducer", 2, true, ofVictim("process"), (*injector).freeze},
	{lostReplies, 4, true, ofVictim("replies"), (*injector).loseReplies},
	{"cut-clients", 3, true, ofVictim("clients"), (*injector).cutClients},
	{"cut-peers", 3, true, ofCluster(), (*injector).cutPeers},
	{"cut-zookeeper", 2, true, ofCluster(), (*injector).cutZooKeeper},
	{"cut-kafka", 3, false, ofCluster(), (*injector).cutKafka},
	{"expire-session", 1, true, ofVictim("session"), (*injector).expireSession},
	{"rolling-restart", 1, true, ofEverySeat("process"), (*injector).restartInTurn},
	{addReducer, 1, false, ofVictim("process", "session"), (*injector).add},
	// A drain relies on retries coming within --drain-quiet, which is seconds here and not minutes. So
	// no fault that holds up a client's retry runs beside it.
	{drainReducer, 1, false, func(s step) []string {
		return append(ofEverySeat("process", "replies", "clients")(s), ofVictim("session")(s)...)
	}, (*injector).drain},
	{"restart-broker", 1, false, ofCluster("broker"), (*injector).restartBroker},
	{"kill-broker", 1, false, ofCluster("broker"), (*injector).killBroker},
	{"freeze-broker", 1, false, ofCluster("broker"), (*injector).freezeBroker},
	{"throttle-kafka", 1, false, ofCluster("quota"), (*injector).throttleKafka},
	{"reducer-clock", 2, true, ofVictim("process", "session"), (*injector).shiftReducerClock},
	{"query-clock", 1, false, ofCluster("query"), (*injector).shiftQueryClock},
	{"damage-spare-file", 1, true, ofVictim("process", "session"), (*injector).damageSpareFile},
	{"damage-store", 2, false, ofCluster("query"), (*injector).damageStore},
	{ruleReload, 2, false, ofCluster("rules"), (*injector).reloadRules},
}

// lossyKinds can destroy the only copy of something. Answers must then name a gap.
var lossyKinds = []kind{
	{"damage-journal", 1, true, ofVictim("process", "session"), (*injector).damageJournal},
	{"damage-outbox", 1, true, ofVictim("process", "session"), (*injector).damageOutbox},
	{"delete-topic", 1, false, ofCluster("topic"), (*injector).deleteTopic},
}

// Kinds returns the names of the kinds of fault.
func Kinds() (names []string) {
	for _, k := range slices.Concat(kinds, lossyKinds) {
		names = append(names, k.name)
	}
	return names
}

// chosen returns the kinds that are named, or all if none is.
func chosen(all []kind, names []string) []kind {
	return slices.DeleteFunc(slices.Clone(all), func(k kind) bool { return len(names) > 0 && !slices.Contains(names, k.name) })
}

func ofCluster(things ...string) func(step) []string {
	return func(step) []string { return things }
}

func ofVictim(things ...string) func(step) []string {
	return func(s step) (claims []string) {
		for _, thing := range things {
			claims = append(claims, fmt.Sprint(thing, s.seat))
		}
		return claims
	}
}

func ofEverySeat(things ...string) func(step) []string {
	return func(s step) (claims []string) {
		for s.seat = range seatCount {
			claims = slices.Concat(claims, ofVictim(things...)(s))
		}
		return claims
	}
}
