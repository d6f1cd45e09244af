-- The tenant after which the sweep goes on looking for runs that no longer fit. Null: from the top.
alter table taskcore.limits add unfit_walk text collate "C";
