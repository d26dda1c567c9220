target_sources(qprof_internal PRIVATE
  cape.c columns.c contention.c csv_read.c csv_write.c family.c gather.c guest.c hydra.c job.c join.c lists.c live_file.c load.c merge.c
  merge_row.c missing.c number.c pass.c pass_file.c paths.c publish.c rank.c recounts.c report.c rewind.c run_id.c same_work.c
  sheet.c sheet_number.c sidecar.c sources.c succession.c text.c traced_row.c)
