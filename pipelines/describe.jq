# Turns the chain's JSON lines into a line of text for each frame.
if .type == "cudahistogram" then
  (if .frame == 0 then "Back end: \(.backend)\n" else "" end)
  + "frame \(.frame): \(.min) to \(.max), tallest bin at \(."peak-value") (\(."peak-count") pixels); "
elif .count == 0 then
  "no region\n"
else
  "\(.count) region\(if .count == 1 then "" else "s" end), the brightest \(.max) at (\(."max-x"), \(."max-y"))\n"
end
