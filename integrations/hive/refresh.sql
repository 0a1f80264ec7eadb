-- Adds the partitions that have appeared. A late event can bring one for any day.
MSCK REPAIR TABLE hicam;
