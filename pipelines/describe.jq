# Turns the chain's JSON lines into a line of text for each frame, and one for each change of alarm.
if .type == "cudahistogram" then
  (if .frame == 0 then "Back end: \(.backend)\n" else "" end)
  + "frame \(.frame): \(.min) to \(.max), tallest bin at \(."peak-value") (\(."peak-count") pixels); "
elif .type == "visionalarm" then
  if .changed then "The alarm \(.source) is \(.state): \(.field) \(.value), limit \(.limit)\n" else "" end
elif .count == 0 then
  "no region\n"
else
  "\(.count) region\(if .count == 1 then "" else "s" end), the brightest \(.max) at (\(."max-x"), \(."max-y"))\n"
end
