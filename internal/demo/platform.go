package demo

import "time"

// job is something that runs again and again, each time as a new app.
type job struct {
	name, user, engine, zone string
	containers               int
	// A run starts at each multiple of every after first, and takes lasts.
	every, lasts time.Duration
	// first and retired count from the demo's start. A job without retired goes on.
	first, retired time.Duration
	flows          []flow
}

// flow is what all containers of a run together do to one dataset.
type flow struct {
	op, dataset string
	megabytes   float64 // a second, at the day's average load
	days        int     // how many daily partitions it touches, the newest most; 0 for a dataset with none
}

const (
	read, write = "read", "write"

	trips     = "hdfs://dca1-nn/warehouse/trips"
	payments  = "hdfs://dca1-nn/warehouse/payments"
	cities    = "hdfs://dca1-nn/warehouse/dim_cities"
	appEvents = "hdfs://dca1-nn/raw/app_events"
	gpsPings  = "hdfs://dca1-nn/raw/gps_pings"
	searches  = "hdfs://phx2-nn/logs/searches"
	ledger    = "hdfs://phx2-nn/finance/ledger"
	features  = "gs://lake/features/eta"
	models    = "gs://lake/models/eta"
	sessions  = "gs://lake/marts/sessions"
	adReports = "gs://lake/marts/ad_reports"
	signals   = "gs://lake/risk/signals"
	roads     = "hdfs://phx2-nn/maps/roads"
	invoices  = "hdfs://phx2-nn/finance/invoices"
	adClicks  = "s3://partner-drop/ad_clicks"

	// These have gone cold.
	oldTrips    = "hdfs://dca1-nn/warehouse/trips_v1"
	surveys     = "hdfs://phx2-nn/exports/surveys"
	oldFeatures = "gs://lake/features/surge_v2"
	debugLogs   = "hdfs://dca1-nn/raw/debug_logs" // still written, and no longer read

	longAgo = -2 * historyDays * day
)

var jobs = []job{
	{"ingest-events", "ingest", "flink", "dca1", 3, 7 * day, 7 * day, longAgo, 0, []flow{
		{write, appEvents, 210, 1}, {write, gpsPings, 140, 1}, {write, debugLogs, 9, 1},
	}},
	{"trips-etl", "etl", "spark", "dca1", 4, 20 * time.Minute, 17 * time.Minute, longAgo - 6*time.Minute, 0, []flow{
		{read, appEvents, 520, 2}, {read, cities, 4, 0}, {write, trips, 130, 1}, {write, payments, 22, 1},
	}},
	{"eta-training", "ml-training", "ray", "gcp-east", 3, 3 * time.Hour, 160 * time.Minute, longAgo - 100*time.Minute, 0, []flow{
		{read, gpsPings, 240, 14}, {read, features, 380, 7}, {write, models, 6, 0},
	}},
	{"eta-features", "ml-features", "spark", "gcp-east", 3, 10 * time.Minute, 7 * time.Minute, longAgo - 2*time.Minute, 0, []flow{
		{read, trips, 110, 5}, {read, searches, 45, 3}, {write, features, 60, 1},
	}},
	{"bi-dashboards", "bi", "trino", "dca1", 2, 7 * day, 7 * day, longAgo, 0, []flow{
		{read, trips, 160, 10}, {read, sessions, 38, 7}, {read, cities, 2, 0},
	}},
	{"sessionize", "etl", "spark", "phx2", 2, 15 * time.Minute, 9 * time.Minute, longAgo - 8*time.Minute, 0, []flow{
		{read, appEvents, 75, 2}, {read, searches, 90, 2}, {write, searches, 30, 1}, {write, sessions, 18, 1},
	}},
	{"ad-attribution", "ads", "spark", "gcp-east", 2, 6 * time.Minute, 4 * time.Minute, longAgo - time.Minute, 0, []flow{
		{read, adClicks, 34, 3}, {read, sessions, 55, 3}, {write, adReports, 5, 1},
	}},
	{"ledger-close", "finance", "hive", "phx2", 2, 4 * time.Minute, 90 * time.Second, longAgo + 20*time.Second, 0, []flow{
		{read, payments, 26, 7}, {read, ledger, 12, 20}, {write, ledger, 3, 1},
	}},

	// These give the heat map its pattern.
	{"fraud-scoring", "ml-fraud", "spark", "gcp-east", 2, day, 5 * time.Hour, longAgo - 11*time.Hour, 0, []flow{
		{read, signals, 420, 7}, {read, payments, 60, 3}, {read, models, 8, 0},
	}},
	{"map-matching", "etl", "spark", "phx2", 2, 12 * time.Hour, 2 * time.Hour, longAgo - 4*time.Hour, 0, []flow{{read, roads, 260, 0}}},
	{"tax-audit", "finance", "hive", "phx2", 2, 3 * day, 14 * time.Hour, longAgo, 0, []flow{{read, invoices, 150, 60}, {read, adReports, 20, 30}}},

	// The runaway: it pulls months of trips into the cloud, and fills that link.
	{"trips-backfill", "adhoc", "spark", "gcp-east", 5, 55 * time.Minute, 40 * time.Minute, -12 * time.Minute, 0, []flow{
		{read, trips, 1700, 30}, {write, "gs://scratch/adhoc/trips_copy", 120, 0},
	}},

	{"legacy-reports", "bi", "hive", "dca1", 2, day, 5 * time.Hour, longAgo, -41 * day, []flow{{read, oldTrips, 300, 1}}},
	{"survey-export", "adhoc", "spark", "phx2", 2, day, time.Hour, longAgo, -23 * day, []flow{{read, surveys, 40, 1}, {write, surveys, 15, 1}}},
	{"surge-training", "ml-training", "ray", "gcp-east", 2, day, 8 * time.Hour, longAgo, -12 * day, []flow{{read, oldFeatures, 180, 1}}},
	{"crash-triage", "etl", "trino", "dca1", 2, day, time.Hour, longAgo, -17 * day, []flow{{read, debugLogs, 120, 1}}},
}

// call is one kind of request to a file system.
type call struct {
	name         string
	perGigabyte  float64
	median       time.Duration // within a zone
	failureShare float64
}

var calls = []call{
	{"open", 30, 4 * time.Millisecond, 0.002},
	{"list", 8, 22 * time.Millisecond, 0.004},
	{"rename", 3, 60 * time.Millisecond, 0.01},
}
